package verdict

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestAPassCountsRestartsAndHoldsThemToTheirTime(t *testing.T) {
	calmEnd := oracle.Event{Type: oracle.EventCalmEnd}
	exit := oracle.Event{Type: oracle.EventExit, Service: "n2", Time: 3e8, Exit: &oracle.Exit{Status: 3, Cause: schema.CauseRestart}}
	due := oracle.Event{Type: schema.EventRestartDue, Service: "n2", Code: "may_exit", Figures: figures{"delay": 1e8}}
	start := oracle.Event{Type: oracle.EventStart, Service: "n2", Time: 4e8}
	decide := func(before, after []oracle.Event) schema.Result {
		s := passing()
		at := slices.IndexFunc(s.Events, func(e oracle.Event) bool { return e.Type == oracle.EventRecovered })
		s.Events = slices.Insert(slices.Insert(s.Events, at+1, after...), at, before...)
		s.Events[len(s.Events)-1].Time = 12e9
		return s.decide(t)
	}

	r := decide([]oracle.Event{calmEnd, exit, due, start, exit, due, start}, nil)
	assert.Equal(t, schema.Pass, r.Verdict)
	assert.Contains(t, r.Notes, schema.Note{Note: oracle.Note{Kind: "restarts", Count: 2,
		Text: "n2 was restarted 2 times, as its restart policy and may_exit allow: " +
			"it first exited with status 3 at 300ms, and waited up to 100ms; " +
			"it was seen to stay up for 11.6s after its last start (to watch it for longer, raise duration)"}})
	at := slices.IndexFunc(r.Checks, func(c schema.Check) bool { return c.Name == "restarts" })
	assert.Equal(t, figures{"n2": 2}, r.Checks[at].Figures)

	for name, r := range map[string]schema.Result{
		"before any fault": decide([]oracle.Event{exit, start, calmEnd}, nil),
		"after recovery":   decide([]oracle.Event{calmEnd}, []oracle.Event{exit, start}),
		"still down":       decide([]oracle.Event{calmEnd, exit}, []oracle.Event{start}),
	} {
		assert.Equal(t, schema.Inconclusive, r.Verdict, name)
	}
}

func TestACrashInAStopIsNotSaidToHaveComeByItself(t *testing.T) {
	why := schema.NodeExited.Reason("n1 was ended by SIGSEGV while proc.restart was stopping it with SIGINT").
		At("n1").Try("mend it")
	why.Fault = "proc.restart"
	f := schema.Finding{}
	f.Oracle, f.Message = "no-crash", "n1 ended by itself, on SIGSEGV."
	f.Witness.Events = []oracle.Event{{Service: "n1"}}
	assert.Equal(t, why.Message+". Try: mend it.", explained(f, []schema.Reason{why}).Message)
}
