package verdict

import (
	"fmt"

	"github.com/thesis/thesis/internal/judge/evidence"
	"github.com/thesis/thesis/internal/judge/floor"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// sources lists all that has a say in a world's verdict, in the order in which their checks are shown.
var sources = []source{
	lifeSource{},
	bootSource{},
	scenarioSource{},
	faultSource{},
	loadSource{},
	restartSource{},
	waitSource{},
	sloSource{},
	templateSource{},
	commandSource{},
	promiseSource{},
	assertionSource{},
	oracleSource{},
}

// source is one source of verdicts. If it applies to a world, it adds a check for each thing
// that it must have seen for a PASS, and any violation that stands.
type source interface {
	examine(facts, *findings)
}

// facts is a world's stored evidence, and what has been derived from it.
type facts struct {
	*evidence.Evidence
	faults  []schema.RealizedFault
	floors  *floor.Tracker
	results []OracleResult
}

// driven reports whether the user's own programs took the place of clients.
func (w facts) driven() bool { return workloads.IsDriven(w.World.Workload.Type) }

// examine asks every source. The violations of a later one go first, and the first names the world's bug.
func examine(w facts) (all findings) {
	for _, s := range sources {
		earlier := all.violations
		all.violations = nil
		s.examine(w, &all)
		all.violations = append(all.violations, earlier...)
	}
	return all
}

type figures = map[string]int64

// findings is what the sources say of a world. A check is a condition of a PASS, whose figures
// say how much was covered. Each one that is not met has a lack.
type findings struct {
	violations []schema.Finding
	checks     []schema.Check
	lacks      []schema.Reason
	notes      []schema.Note
	// properties lists what the project itself says must be so. One is broken only if its violation stands.
	properties []schema.Property
}

// note tells of something that was seen and let pass.
func (found *findings) note(kind string, count int64, format string, args ...any) {
	told := oracle.Note{Kind: kind, Count: count, Text: fmt.Sprintf(format, args...)}
	found.notes = append(found.notes, schema.Note{Note: told})
}

// warn tells that part of the test showed nothing, though no floor asks more of it.
func (found *findings) warn(kind, format string, args ...any) {
	found.note(kind, 0, format, args...)
	found.notes[len(found.notes)-1].Warning = true
}

// add records a check, which is met if lack is nil. A lack that is no schema.Reason gets the code.
func (found *findings) add(name, claim string, measured figures, code schema.Code, lack error) {
	check := schema.Check{Name: name, Met: lack == nil, Detail: claim, Figures: measured}
	if lack != nil {
		check.Detail = lack.Error()
		found.lacks = append(found.lacks, schema.ReasonOf(lack, code))
	}
	found.checks = append(found.checks, check)
}

func unless(met bool, format string, args ...any) error {
	if met {
		return nil
	}
	return fmt.Errorf(format, args...)
}
