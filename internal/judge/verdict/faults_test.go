package verdict

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// under is the passing sample with another fault, on a service that is no node.
func under(text string, proof figures) *sample {
	tr := passing()
	tr.Events[1].Message, tr.Events[1].Services, tr.Events[2].Figures = text, []string{"db"}, proof
	return tr
}

func told(r schema.Result, kind string) (texts []string) {
	for _, n := range r.Notes {
		if n.Kind == kind {
			texts = append(texts, n.Text)
		}
	}
	return texts
}

func TestAnOutagePassesWithAWriteOnEitherSideAndSaysHowLongItWas(t *testing.T) {
	outage := func(text string) *sample {
		tr := under(text, figures{"exits_reaped": 1})
		tr.History[3].Type = oracle.Info
		tr.History = slices.Insert(tr.History, 0, tr.History[6:8]...)
		for i := range tr.History {
			tr.History[i].Index, tr.History[i].Time = int64(i), int64(i)*240e6
		}
		for i := range tr.Events[1:] {
			tr.Events[i+1].Index += 2
		}
		return tr
	}
	why := outage("proc.kill(db)@1s..2s").decide(t).Reasons[0]
	assert.Equal(t, schema.FloorWindow, why.Code)
	assert.Equal(t, "proc.kill(db)@1s..2s: 0 writes succeeded inside its window, and at least 1 must", why.Message)
	const line = "proc.kill(db, outage=true)@1s..2s"
	require.Contains(t, why.Hint, line)

	r := outage(line).decide(t)
	require.Equal(t, schema.Pass, r.Verdict)
	assert.Equal(t, []string{"under " + line + ", 0 of 2 operations succeeded (0%), and nothing succeeded for 1.4s"},
		told(r, "window"))
	assert.Equal(t, &schema.Availability{Failed: 1, Unknown: 1, LongestGap: 1440e6}, r.Faults[0].Availability)

	for record, lack := range map[int]string{1: "no write succeeded before it", 9: "between its heal and"} {
		tr := outage(line)
		tr.History[record].Type = oracle.Info
		r := tr.decide(t)
		require.Equal(t, schema.Inconclusive, r.Verdict)
		assert.Contains(t, r.Reasons[0].Message, lack)
	}
}

func TestAWindowThatWasHeldSaysSo(t *testing.T) {
	tr := under("proc.pause(db)@1s..2s", figures{"threads_stopped": 1})
	tr.Events[1].Time, tr.Events[2].Time = 1e9, 2.4e9
	assert.Empty(t, told(tr.decide(t), "held"))
	tr.Events[2].Time = 4.6e9
	r := tr.decide(t)
	assert.EqualValues(t, 2.6e9, r.Faults[0].Held)
	require.Len(t, told(r, "held"), 1)
	assert.Contains(t, told(r, "held")[0], "proc.pause(db)@1s..2s lasted 2.6s longer than planned")
}

func TestAFaultThatNoTrafficMetIsAWarningOrIfRequiredNoPass(t *testing.T) {
	for figure, why := range map[string]string{
		"traffic_at_db":     "db sent nothing and was sent nothing",
		"frames_seen":       "none of the system's packets met it",
		"connections_reset": "it found no connection to reset",
	} {
		tr := under("net.reset(db)@1s..2s", figures{figure: 0})
		r := tr.decide(t)
		require.Equal(t, schema.Pass, r.Verdict)
		require.Len(t, told(r, "untested"), 1)
		assert.Contains(t, told(r, "untested")[0], why)

		tr.World.Require.FaultedWork = true
		r = tr.decide(t)
		require.Equal(t, schema.Inconclusive, r.Verdict)
		assert.Equal(t, schema.FloorWindow, r.Reasons[0].Code)
		assert.Contains(t, r.Reasons[0].Message, why)

		tr.Events[2].Figures[figure] = 1
		r = tr.decide(t)
		assert.Equal(t, schema.Pass, r.Verdict)
		assert.Empty(t, told(r, "untested"))
	}
}

func TestAPassNamesExcusedExitsAndRestartsThatWereKills(t *testing.T) {
	tr := under("proc.restart(db)@1s..2s", figures{"killed_after_grace": 0})
	exit := func(service string, at int64, how oracle.Exit) {
		e := oracle.Event{Type: oracle.EventExit, Index: 10, Time: at, Service: service, Exit: &how}
		tr.Events = append(tr.Events, e)
	}
	exit("db", 1e9, oracle.Exit{Signal: "SIGTERM", Cause: oracle.CauseFault})
	r := tr.decide(t)
	assert.Empty(t, told(r, "excused-exit"))
	assert.Empty(t, told(r, "killed-after-grace"))

	tr.Events[2].Figures["killed_after_grace"] = 1
	exit("n1", 1500e6, oracle.Exit{Status: 2, Cause: oracle.CauseFault, Excused: true})
	exit("n2", 2500e6, oracle.Exit{Signal: "SIGABRT", Cause: oracle.CauseFault, Excused: true})
	exit("n1", 3e9, oracle.Exit{Status: 1, Cause: oracle.CauseFault, Excused: true})
	r = tr.decide(t)
	assert.Equal(t, []string{
		"n1 exited 2 times, which faults excused: first with status 2 at 1.5s",
		"n2 exited once, which a fault excused: with SIGABRT at 2.5s",
	}, told(r, "excused-exit"))
	assert.Equal(t, []string{
		"proc.restart(db)@1s..2s was a kill for 1 of its 1 targets, which had not exited when the grace ran out",
	}, told(r, "killed-after-grace"))
}
