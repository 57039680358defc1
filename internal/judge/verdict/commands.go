package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/stall"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// commandSource judges every run of a command, whichever workload made it. It FAILs the world on one that failed,
// and holds that each driver finished, and that the drivers met each fault.
type commandSource struct{}

// command is all the runs of one name.
type command struct {
	name, kind string
	// owed says that it must finish at least once.
	owed bool
	runs []commandRun
}

func (commandSource) examine(w facts, found *findings) {
	if !w.driven() {
		return
	}
	runs := runsOf(w.Evidence)
	w.faults = fromFirstEffect(w)
	excuses := excusesOf(w)
	for i, r := range runs {
		runs[i].excuse = excuses.of(r)
	}
	numbers := map[string]int{}
	for _, c := range commandsOf(w.World.Workload, runs) {
		numbers[c.kind]++
		c.examine(w, fmt.Sprintf("%s-%d", c.kind, numbers[c.kind]), found)
	}
	// The first failure names the world's bug.
	slices.SortStableFunc(found.violations, func(a, b schema.Finding) int {
		_, endOfA, _ := runIn(a.Witness)
		_, endOfB, _ := runIn(b.Witness)
		return cmp.Compare(endOfA.Time, endOfB.Time)
	})
	for _, f := range w.faults {
		examineDrivenWindow(w, f, runs, found)
	}
	for _, e := range w.Events {
		if e.Type == schema.EventUnusedPorts {
			found.note("unused-ports", 1, "%s declares %s, and did not listen there when the commands began",
				e.Service, e.Message)
		}
		if e.Type == schema.EventUnwatchedFiles {
			found.note("unwatched-files", 1, "thesis could not tell whether the commands needed files that are not "+
				"locked: %s", e.Message)
		}
	}
}

// runIn returns the events of the run that a witness tells of, if it tells of one.
func runIn(witness oracle.Witness) (start, end oracle.Event, found bool) {
	for _, e := range witness.Events {
		switch e.Type {
		case schema.EventCommandStart:
			start = e
		case schema.EventCommandEnd:
			end, found = e, true
		}
	}
	return start, end, found
}

// commandsOf lists the commands that a workload names, and then the others that ran.
func commandsOf(w schema.Workload, runs []commandRun) (all []*command) {
	byName := map[string]*command{}
	named := func(name, kind string, owed bool) *command {
		if byName[name] == nil {
			byName[name] = &command{name: name, kind: kind, owed: owed}
			all = append(all, byName[name])
		}
		return byName[name]
	}
	for _, c := range w.Setup {
		named(c.Name, schema.SetupCommand, true)
	}
	for _, c := range w.Drivers {
		named(c.Name, schema.DriverCommand, true)
	}
	for _, r := range runs {
		c := named(r.name, r.kind, false)
		c.runs = append(c.runs, r)
	}
	return all
}

func (c *command) examine(w facts, check string, found *findings) {
	counts := map[schema.RunOutcome]int64{}
	for _, r := range c.runs {
		counts[r.outcome]++
	}
	passed, failed, killed := counts[schema.RunPassed], counts[schema.RunFailed], counts[schema.RunKilled]
	p := schema.Property{Source: schema.CommandsOracle, Name: c.name, Kind: c.kind, Held: passed, Broken: failed}
	lack := c.lack(w)
	if lack == nil && c.owed && passed+failed == 0 {
		lack = fmt.Errorf("the %s %q never ran to its end", c.kind, c.name)
	}
	failure, blamed := c.firstFailure(w)
	switch {
	case blamed:
		p.Status = schema.PropertyBroken
		found.violations = append(found.violations, c.violation(w, failure, p))
	case len(c.runs) == 0:
		p.Status = schema.PropertyUnreached
	case lack != nil, passed == 0:
		p.Status = schema.PropertyUndecided
	default:
		p.Status = schema.PropertyHeld
	}
	found.properties = append(found.properties, p)
	found.add(check, fmt.Sprintf("%q ran to its end %s", c.name, text.Plural(passed+failed, "time")),
		figures{"runs": int64(len(c.runs)), "passed": passed, "failed": failed, "killed": killed},
		schema.FloorRuns, lack)
	if killed > 0 && exitedByItself(w, c.runs[0].at) {
		found.note("killed-runs", killed, "%s of %q ended along with %s",
			text.Plural(killed, "run"), c.name, c.runs[0].at)
	} else if killed > 0 {
		found.note("killed-runs", killed, "faults killed %s of %q, along with %s",
			text.Plural(killed, "run"), c.name, c.runs[0].at)
	}
	recovered, _ := w.Find(oracle.EventRecovered)
	if c.kind == schema.DriverCommand && passed > 0 && len(w.faults) > 0 &&
		!slices.ContainsFunc(c.runs, func(r commandRun) bool { return r.start.Time >= recovered.Time }) {
		found.note("no-run-after-recovery", 1, "no run of %q began after recovery, as the last was still under way", c.name)
	}
}

// lack tells of the first run from which nothing can be concluded.
func (c *command) lack(w facts) error {
	for _, r := range c.runs {
		var why schema.Reason
		if code := r.outcome.Code(r.kind); code != "" {
			why = code.Reason("%s", r.told())
		} else if r.excuse != nil {
			why = *r.excuse
		} else {
			continue
		}
		if last, _ := r.output(w.Evidence); len(last) > 0 {
			why.Message += fmt.Sprintf("; the last that it printed was %q", last[len(last)-1].Text)
		}
		return why
	}
	return nil
}

// firstFailure returns the failed run that ended first, and prefers one that no stall of the host may explain.
func (c *command) firstFailure(w facts) (commandRun, bool) {
	failures := slices.DeleteFunc(slices.Clone(c.runs), func(r commandRun) bool {
		return r.outcome != schema.RunFailed || r.kind == schema.SetupCommand || r.excuse != nil
	})
	if len(failures) == 0 {
		return commandRun{}, false
	}
	slices.SortStableFunc(failures, func(a, b commandRun) int { return cmp.Compare(a.end.Time, b.end.Time) })
	stalls := stallsOf(w.Evidence)
	sure := slices.IndexFunc(failures, func(r commandRun) bool { return doubtOfRun(r.start, r.end, stalls) == nil })
	return failures[max(sure, 0)], true
}

// faultsDuring lists the faults that were in effect at some time in a run.
func faultsDuring(w facts, r commandRun) (during []schema.RealizedFault) {
	for _, f := range w.faults {
		if window := windowOf(f); window.From <= r.span().To && window.To > r.span().From {
			during = append(during, f)
		}
	}
	return during
}

// fromFirstEffect returns a world's faults, each begun at the first signal that it sent, if it sent any. One that ends
// a service is stamped once that has ended, which can be long after it ceased to serve.
func fromFirstEffect(w facts) []schema.RealizedFault {
	faults := slices.Clone(w.faults)
	var signals []int64
	for _, e := range w.Events {
		switch e.Type {
		case schema.EventStopping:
			signals = append(signals, e.Time)
		case oracle.EventFault:
			at := slices.IndexFunc(faults, func(f schema.RealizedFault) bool { return f.Number == e.Fault })
			faults[at].Start, signals = slices.Min(append(signals, e.Time)), nil
		case oracle.EventHeal:
			signals = nil
		}
	}
	return faults
}

// windowOf has no end for a fault that was never healed.
func windowOf(f schema.RealizedFault) stall.Span {
	if !f.Healed {
		f.End = math.MaxInt64
	}
	return stall.Span{From: time.Duration(f.Start), To: time.Duration(f.End)}
}
