package try

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// Outcome is how the command fared in one world.
type Outcome string

// The outcomes.
const (
	// Survived: the world met every condition of a PASS.
	Survived  Outcome = "survived"
	Failed    Outcome = "FAIL"
	NotTested Outcome = "not tested"
)

// Trial is one fault on one service.
type Trial struct {
	Service string `json:"service,omitempty"`
	// Fault is a kind, such as proc.kill.
	Fault string `json:"fault,omitempty"`
	// Also lists the services that share Service's network, if the fault falls on them too.
	Also []string `json:"also,omitempty"`
	// World is absent if none was run.
	World   string  `json:"world,omitempty"`
	Outcome Outcome `json:"outcome"`
	// Detail is what was seen, what failed, or why nothing was tested. Code is that reason's.
	Detail string      `json:"detail"`
	Code   schema.Code `json:"code,omitempty"`

	start, length, settled time.Duration
}

// trialsOf lists each basic fault on each service. One of the network is tried once on services that share it.
func trialsOf(services []string, sharing fault.Sharing) []Trial {
	trials := []Trial{}
	for _, service := range services {
		for _, name := range fault.Basic {
			kind, _ := fault.Lookup(name)
			shared := sharing.For(kind)
			mates := shared.Widen([]string{service})
			triedAs := slices.IndexFunc(services, func(other string) bool { return slices.Contains(mates, other) })
			if owner := slices.Index(services, shared.Owner(service)); owner >= 0 {
				triedAs = owner
			}
			if services[triedAs] == service {
				trials = append(trials, Trial{Service: service, Fault: name, Also: mates[1:], Outcome: NotTested})
			}
		}
	}
	return trials
}

// spelled writes the trial's fault, some time later than it was tried.
func (t Trial) spelled(later time.Duration) string {
	return fmt.Sprintf("%s(%s)@%s..%s", t.Fault, t.Service, later+t.start, later+t.start+t.length)
}

// conclude fills in the outcomes.
func (t *Tried) conclude(seen *timelines) {
	unplayed := "the run ended before its turn"
	if t.Calm.read(seen.of(schema.WorldDir(1)), unplayed); t.Calm.Outcome != Survived {
		unplayed = "the world with no fault did not pass"
	}
	for i := range t.Trials {
		t.Trials[i].read(seen.of(schema.WorldDir(i+2)), unplayed)
	}
}

func (t *Trial) read(seen timeline, unplayed string) {
	r := seen.result
	t.World, t.Outcome, t.settled = r.Name, NotTested, seen.settled()
	switch {
	case r.Name == "":
		t.Detail = unplayed
	case r.Verdict == schema.Pass:
		runs, longest := text.Plural(r.Ops.Ok, "run"), seen.longestRun().Seconds()
		t.Outcome, t.Detail = Survived, fmt.Sprintf("%s passed, the longest in %.2fs", runs, longest)
		for _, note := range r.Notes {
			if note.Kind == "restarts" {
				brief, _, _ := strings.Cut(note.Text, ",")
				t.Detail += "; " + brief
			}
		}
	case r.Verdict == schema.Fail:
		t.Outcome, t.Detail = Failed, t.when(seen)+lastWords(r.Violations)
	case len(r.Reasons) > 0:
		if t.Code, t.Detail = r.Reasons[0].Code, r.Reasons[0].Message; t.Code == schema.FloorTraffic {
			t.Detail = "no traffic reached " + t.Service
		}
	}
	if len(t.Also) > 0 {
		t.Detail = "also on " + strings.Join(t.Also, ", ") + ": " + t.Detail
	}
}

// when says of a failure what a row would otherwise leave its reader to assume wrongly.
func (t Trial) when(seen timeline) string {
	switch i := slices.IndexFunc(seen.runs, func(r span) bool { return r.outcome == schema.RunFailed }); {
	case i < 0:
		return ""
	case t.Fault == "" && i > 0:
		return fmt.Sprintf("in run %d, after %d passed: ", i+1, i)
	case t.Fault != "" && (seen.faulted == 0 || seen.runs[i].end < seen.faulted-lead):
		return "before the fault began: "
	case seen.healed > 0 && seen.runs[i].start > seen.healed:
		return "after the heal: "
	}
	return ""
}

// lastWords returns the last line that the failed command printed, or else what the first violation says.
func lastWords(violations []schema.Finding) string {
	for _, v := range violations {
		for _, line := range slices.Backward(v.Witness.Lines) {
			if printed := strings.TrimSpace(line.Text); v.Oracle == schema.CommandsOracle && printed != "" {
				return printed
			}
		}
	}
	return violations[0].Message
}

// Titles names each world that was run by its service and fault.
func (t Tried) Titles() map[string]string {
	titles := map[string]string{t.Calm.World: "no fault"}
	for _, trial := range t.Trials {
		titles[trial.World] = trial.Service + " " + trial.Fault
	}
	delete(titles, "")
	return titles
}
