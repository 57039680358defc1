package verdict

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func atSecond(s float64, kind oracle.EventType) oracle.Event {
	return oracle.Event{Time: int64(s * float64(time.Second)), Type: kind}
}

func stalled(from, to float64) oracle.Event {
	e := atSecond(to, oracle.EventStall)
	e.Figures = figures{"duration": e.Time - atSecond(from, "").Time}
	return e
}

// accused has an oracle name a violation whose witness is some events.
func accused(witness ...oracle.Event) *sample {
	t := passing()
	t.World.Require.Recovery, t.World.Workload.Timeout = 10*time.Second, 500*time.Millisecond
	t.results[1].Status = oracle.Violation
	t.results[1].Violations = []schema.Finding{{
		Bug: schema.Bug{Oracle: t.results[1].Name}, Witness: oracle.Witness{Events: witness},
	}}
	return t
}

func TestAStallExcusesOnlyWhatItMayHaveCaused(t *testing.T) {
	began := atSecond(20, oracle.EventPhase)
	began.Phase = oracle.PhaseRecover
	slow := func() *sample { return accused(began, atSecond(35, oracle.EventRecovered)) }
	never := func() *sample { return accused(began, atSecond(32, oracle.EventUnrecovered)) }
	crash := func() *sample { return accused(atSecond(30, oracle.EventExit)) }
	wrong := func() *sample {
		w := slow()
		w.results[1].Violations[0].Witness.Ops = violation[0].Witness.Ops
		return w
	}
	asserted := func() *sample {
		w := scripted(atSecond(30, schema.EventAssertion))
		w.World.Workload.Timeout = 500 * time.Millisecond
		return w
	}
	ranOut := atSecond(29, schema.EventRefusal)
	ranOut.Code = "timeout"
	accepted := atSecond(29, schema.EventAccept)
	type events = []oracle.Event
	for name, c := range map[string]struct {
		world  func() *sample
		events events
		fails  bool
	}{
		"a slow recovery":               {slow, nil, true},
		"with a hiccup":                 {slow, events{stalled(21, 23)}, true},
		"with a long stall":             {slow, events{stalled(21, 24)}, false},
		"with many hiccups":             {slow, events{stalled(21, 23), stalled(24, 25), stalled(26, 27)}, false},
		"just after a stall":            {slow, events{stalled(9, 19)}, false},
		"long after a stall":            {slow, events{stalled(1, 11)}, true},
		"before a stall":                {slow, events{stalled(36, 99)}, true},
		"no recovery, stall waited out": {never, events{stalled(21, 22)}, true},
		"no recovery, not waited out":   {never, events{stalled(21, 23)}, false},
		"a wrong answer":                {wrong, events{stalled(21, 34)}, true},
		"a crash as a stall ends":       {crash, events{stalled(25, 30)}, false},
		"a crash long after":            {crash, events{stalled(10, 15)}, true},
		"a crash in a hiccup":           {crash, events{stalled(29.9, 30)}, true},
		"an assertion after a stall":    {asserted, events{stalled(10, 15)}, false},
		"after a hiccup":                {asserted, events{stalled(29.9, 30)}, true},
		"before a later stall":          {asserted, events{stalled(31, 40)}, true},
		"after a wait that ran out":     {asserted, events{stalled(10, 15), ranOut, accepted}, true},
		"after a wait that was late":    {asserted, events{atSecond(5, oracle.EventLate), ranOut, accepted}, false},
	} {
		w := c.world()
		w.Events = append(w.Events, c.events...)
		r := w.decide(t)
		if c.fails {
			assert.Equal(t, schema.Fail, r.Verdict, name)
		} else if assert.Len(t, r.Reasons, 1, name) {
			assert.Equal(t, "INCONCLUSIVE host.stalled", fmt.Sprint(r.Verdict, " ", r.Reasons[0].Code), name)
		}
	}
}

func TestAPassTellsOfItsStalls(t *testing.T) {
	w := passing()
	w.Events = append(w.Events, stalled(-9, -1), stalled(1, 1.5), stalled(2, 5))
	r := w.decide(t)
	require.Equal(t, schema.Pass, r.Verdict)
	assert.Contains(t, r.Notes, schema.Note{Note: oracle.Note{
		Kind: "stalls", Count: 2,
		Text: "thesis itself did not run for 3.5s in all; the longest stall of 2 was 3s, from 2s.",
	}})
}

func TestAPromiseThatWasMetOnlyInAddedTimeIsNoPass(t *testing.T) {
	w, late := passing(), atSecond(8, oracle.EventLate)
	late.Message, late.Figures = "the answer", figures{"limit": int64(5 * time.Second), "duration": int64(7 * time.Second)}
	w.Events = append(w.Events, stalled(2, 5), late)
	r := w.decide(t)
	require.Equal(t, schema.Inconclusive, r.Verdict)
	assert.Equal(t, schema.HostStalled.Reason(
		"the answer was due within 5s and was awaited for 7s, but stalls of thesis itself may have cost it 6s"),
		r.Reasons[0])
}
