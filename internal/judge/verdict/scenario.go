package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/judge/evidence"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// unaccepted lists the refusals that a scenario did not make part of its plan, and counts them all.
func unaccepted(e *evidence.Evidence) (open []oracle.Event, all int64) {
	for _, event := range e.Events {
		switch event.Type {
		case schema.EventRefusal:
			open, all = append(open, event), all+1
		case schema.EventAccept:
			open = slices.DeleteFunc(open, func(r oracle.Event) bool { return r.Figures["refusal"] == event.Figures["refusal"] })
		}
	}
	return open, all
}

// place is FILE:LINE, or FILE if the event has no line.
func place(e *evidence.Evidence, event oracle.Event) string {
	if line := event.Figures["line"]; line > 0 {
		return fmt.Sprintf("%s:%d", e.World.Scenario.File, line)
	}
	return e.World.Scenario.File
}

// failedAssertion returns the violation that a scenario asserted. It does not stand
// after a refusal that was not accepted, nor beside a fault with no proof: it
// would blame the system for a slow host or a mistake in the test.
func failedAssertion(e *evidence.Evidence, faults []schema.RealizedFault) (f schema.Finding, stands bool) {
	event, failed := e.Find(schema.EventAssertion)
	open, _ := unaccepted(e)
	unproven := slices.ContainsFunc(faults, func(r schema.RealizedFault) bool { return len(r.Proof) == 0 })
	if !failed || len(open) > 0 || unproven {
		return f, false
	}
	at := place(e, event)
	f = schema.Finding{
		Bug:     schema.Bug{Oracle: schema.ScenarioOracle, Class: at},
		Message: "An assertion failed: " + event.Message,
		Witness: oracle.Witness{Events: []oracle.Event{event}},
	}
	if lines, line := strings.Split(e.World.Scenario.Source, "\n"), event.Figures["line"]; line > 0 && line <= int64(len(lines)) {
		f.Witness.Steps = []oracle.Step{{Text: fmt.Sprintf("%s: %.300s", at, strings.TrimSpace(lines[line-1]))}}
	}
	return f, true
}

// scenarioSource holds that a scenario ran whole, and FAILs the world on its assertion.
type scenarioSource struct{}

func (scenarioSource) examine(w facts, found *findings) {
	e, faults, s := w.Evidence, w.faults, w.World.Scenario
	if s == nil {
		return
	}
	if f, stands := failedAssertion(e, faults); stands {
		found.violations = append(found.violations, f)
	}
	var lack error
	open, all := unaccepted(e)
	if len(open) > 0 {
		lack = fmt.Errorf("%s: %s", place(e, open[0]), open[0].Message)
	}
	found.add("scenario-calls", "no call of "+s.File+" was refused, but as it had planned",
		figures{"refused": all, "accepted": all - int64(len(open))}, schema.ScenarioRefused, lack)

	end, ended := e.Find(schema.EventScenarioEnd)
	switch assertion, failed := e.Find(schema.EventAssertion); {
	case failed:
		lack = schema.ScenarioUnfinished.Reason("%s: an assertion failed: %s", place(e, assertion), assertion.Message).
			Try("it is a FAIL only if every fault proved its effect, and every refusal before it was accepted")
	case !ended:
		lack = fmt.Errorf("the end of %s is not in the evidence", s.File)
	case end.Code == "":
		lack = nil
	case schema.Code(end.Code).Known():
		lack = schema.Code(end.Code).Reason("%s: %s", place(e, end), end.Message)
	default:
		lack = schema.InternalError.Reason("%s: %s", place(e, end), end.Message)
	}
	found.add("scenario-end", s.File+" ran to its last line", figures{"calls": end.Figures["calls"]}, schema.ScenarioUnfinished, lack)

	// A scenario that stopped short has a better reason already.
	if lack == nil {
		found.add("scenario-faults", s.File+" injected its faults", figures{"faults": int64(len(faults))}, schema.FloorFaults,
			unless(len(faults) >= s.MinFaults, "%s injected %d of the %d faults that it must", s.File, len(faults), s.MinFaults))
	}
}
