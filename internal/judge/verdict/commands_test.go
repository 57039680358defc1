package verdict

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// drivenWorld is a world with no client, under one fault from 10s to 20s. Its driver is "suite", in tester.
type drivenWorld struct {
	sample
	runs int64
}

func underFault(kind, target string, services ...string) *drivenWorld {
	w := &drivenWorld{}
	w.World.Workload = schema.Workload{
		Type: "commands", Timeout: time.Hour, Drivers: []schema.Command{{Name: "suite", At: "tester"}},
	}
	w.World.Faults = []schema.Fault{{Kind: kind}}
	sent := figures{}
	for _, name := range services {
		sent[name] = 1
	}
	w.add(0, oracle.Event{Type: oracle.EventReady})
	w.add(10, oracle.Event{
		Type: oracle.EventFault, Fault: 1, Kind: kind, Message: kind + "(" + target + ")", Services: services,
	})
	w.add(20, oracle.Event{Type: schema.EventTraffic, Fault: 1, Figures: sent})
	w.add(20, oracle.Event{Type: oracle.EventProof, Fault: 1, Figures: figures{"links": 1}})
	w.add(20, oracle.Event{Type: oracle.EventHeal, Fault: 1})
	w.add(21, oracle.Event{Type: oracle.EventRecovered})
	w.add(99, oracle.Event{Type: oracle.EventPhase, Phase: oracle.PhaseFinal})
	return w.add(99, oracle.Event{Type: oracle.EventEnd})
}

func dbKilled() *drivenWorld { return underFault("proc.kill", "db", "db") }

func (w *drivenWorld) add(second float64, e oracle.Event) *drivenWorld {
	e.Time = int64(second * float64(time.Second))
	at := slices.IndexFunc(w.Events, func(other oracle.Event) bool { return other.Time > e.Time })
	if at < 0 {
		at = len(w.Events)
	}
	w.Events = slices.Insert(w.Events, at, e)
	return w
}

func (w *drivenWorld) ran(from, to float64, outcome schema.RunOutcome) *drivenWorld {
	return w.ranAs(schema.DriverCommand, "suite", "tester", from, to, outcome)
}

func (w *drivenWorld) ranAs(kind, name, at string, from, to float64, outcome schema.RunOutcome) *drivenWorld {
	w.runs++
	e := oracle.Event{Type: schema.EventCommandStart, Kind: kind, Message: name, Service: at, Figures: figures{"run": w.runs}}
	w.add(from, e)
	e.Type, e.Code, e.Hint, e.LogOffset = schema.EventCommandEnd, string(outcome), string(outcome), 1<<20
	return w.add(to, e)
}

func (w *drivenWorld) busy() *drivenWorld { return w.ran(0, 30, schema.RunPassed) }

func (w *drivenWorld) with(change func(*sample)) *drivenWorld { change(&w.sample); return w }

func measured(kind oracle.EventType, figure string, n int64) func(*sample) {
	return func(s *sample) { e, _ := s.Find(kind); e.Figures[figure] = n }
}

func asTemplate(s *sample) { s.World.Workload = schema.Workload{Type: "antithesis"} }

func TestEachConditionOfADrivenPassIsNeeded(t *testing.T) {
	const passed = schema.RunPassed
	oneWay := func() *drivenWorld { return underFault("net.partition", "api->db", "api", "db").busy() }
	bothWays := func() *drivenWorld { return underFault("net.partition", "api<->db", "api", "db").busy() }
	unsent := func(name string) func(*sample) { return measured(schema.EventTraffic, name, 0) }
	unmet := measured(oracle.EventProof, "frames_seen", 0)
	for name, w := range map[string]*drivenWorld{
		"one long run":              dbKilled().busy(),
		"a short gap":               dbKilled().ran(0, 15, passed).ran(15.9, 30, passed),
		"a gap in a stall":          dbKilled().ran(0, 15, passed).ran(18, 30, passed).add(18, stalled(15, 18)),
		"a run that thesis stopped": dbKilled().busy().ran(30, 31, schema.RunStopped),
		"another driver was killed": dbKilled().busy().ranAs("driver", "b", "db", 0, 10, schema.RunKilled),
		"no reply over a link":      oneWay().with(unsent("api")),
		"a link used one way":       bothWays().with(unsent("db")),
		"a fault that nothing met":  oneWay().with(unmet),
	} {
		r := w.decide(t)
		assert.Equal(t, schema.Pass, r.Verdict, "%s: %v", name, r.Reasons)
	}
	for name, c := range map[string]struct {
		world *drivenWorld
		code  schema.Code
	}{
		"no run":            {dbKilled(), schema.FloorRuns},
		"none finished":     {dbKilled().ran(0, 30, schema.RunStopped), schema.FloorRuns},
		"no end":            {dbKilled().busy().with(without(schema.EventCommandEnd)), schema.CommandLost},
		"an unknown end":    {dbKilled().busy().ran(30, 31, "made-up"), schema.CommandLost},
		"a hang":            {dbKilled().busy().ran(30, 31, schema.RunTimedOut), schema.CommandTimeout},
		"not started":       {dbKilled().busy().ran(30, 31, schema.RunNotStarted), schema.CommandNotStarted},
		"killed by nobody":  {dbKilled().busy().ran(30, 31, schema.RunLost), schema.CommandLost},
		"a failed setup":    {dbKilled().busy().ranAs("setup", "seed", "", -2, -1, schema.RunFailed), schema.SetupFailed},
		"a late start":      {dbKilled().ran(11, 30, passed), schema.FloorDrivers},
		"a long gap":        {dbKilled().ran(0, 15, passed).ran(16.1, 30, passed), schema.FloorDrivers},
		"an early end":      {dbKilled().ran(0, 18, passed), schema.FloorDrivers},
		"a paused driver":   {underFault("proc.pause", "tester", "tester").busy(), schema.FloorDrivers},
		"no traffic":        {dbKilled().busy().with(unsent("db")), schema.FloorTraffic},
		"no measure":        {dbKilled().busy().with(without(schema.EventTraffic)), schema.FloorTraffic},
		"one of two unused": {underFault("proc.kill", "all", "api", "db").busy().with(unsent("db")), schema.FloorTraffic},
		"an unused link":    {oneWay().with(unsent("db")), schema.FloorTraffic},
		"unused both ways":  {bothWays().with(unsent("db")).with(unsent("api")), schema.FloorTraffic},
		"required work": {
			oneWay().with(unmet).with(func(s *sample) { s.World.Require.FaultedWork = true }), schema.FloorWindow,
		},
		"its own disk failed": {
			underFault("disk.error", "tester", "tester").busy().ran(11, 12, schema.RunFailed), schema.CommandFaulted,
		},
		"a stall":       {dbKilled().ran(0, 30, schema.RunFailed).add(6, stalled(5, 6)), schema.HostStalled},
		"a full disk":   {dbKilled().ran(0, 30, schema.RunFailed).with(problem(schema.HostDiskFull)), schema.HostDiskFull},
		"a killed node": {dbKilled().ran(0, 30, schema.RunFailed).with(problem(schema.NodeKilled)), schema.NodeKilled},
	} {
		r := c.world.decide(t)
		require.Equal(t, schema.Inconclusive, r.Verdict, name)
		assert.Equal(t, c.code, r.Reasons[0].Code, name)
		assert.False(t, slices.ContainsFunc(r.Properties, func(p schema.Property) bool {
			return p.Status == schema.PropertyBroken
		}), name)
	}
}

func TestAFailureSaysWhichFaultItMet(t *testing.T) {
	const failed = schema.RunFailed
	stopping := oracle.Event{Type: schema.EventStopping, Service: "db"}
	for _, c := range []struct {
		world *drivenWorld
		told  string
	}{
		{dbKilled().ran(1, 2, failed).ran(11, 12, failed), "with no fault in effect, and none before it"},
		{dbKilled().ran(1, 11, failed), "under proc.kill(db)"},
		{dbKilled().add(8, stopping).ran(8.5, 9, failed), "under proc.kill(db)"},
		{dbKilled().ran(23, 24, failed), "with no fault in effect, in a run that began 3s after proc.kill(db) was healed"},
		{underFault("net.loss", "tester", "tester").ran(11, 12, failed), "under net.loss(tester)"},
		{dbKilled().ran(1, 3, failed).add(2, stalled(1, 2)).ran(11, 12, failed), "under proc.kill(db)"},
		{dbKilled().ran(1, 11, failed).add(2, stalled(1.9, 2)), "under proc.kill(db)"},
	} {
		r := c.world.decide(t)
		require.Len(t, r.Violations, 1, c.told)
		f := r.Violations[0]
		assert.Equal(t, "commands/suite", f.String())
		assert.Equal(t, `"suite" failed `+c.told+".", f.Message)
		cited := slices.ContainsFunc(f.Witness.Events, func(e oracle.Event) bool { return e.Type == oracle.EventFault })
		assert.Equal(t, strings.HasPrefix(c.told, "under"), cited, c.told)
	}
	r := dbKilled().ran(0, 1, schema.RunPassed).ran(1, 11, failed).ran(20.5, 21, failed).ran(25, 26, failed).decide(t)
	assert.Equal(t, []oracle.Step{
		{Text: "It failed in 3 of its 4 runs. 1 had passed before this one."},
		{Text: "Run 4 failed too, with no fault in effect, in a run that began 5s after proc.kill(db) was healed."},
		{Text: "Run 2 printed nothing."},
	}, r.Violations[0].Witness.Steps)
	assert.Equal(t, []schema.Property{
		{Source: "commands", Name: "suite", Kind: "driver", Status: schema.PropertyBroken, Held: 1, Broken: 3},
	}, r.Properties)
}

func TestTheWitnessQuotesTheEndOfItsOwnRun(t *testing.T) {
	w := dbKilled().ran(0, 30, schema.RunFailed)
	w.Dir = t.TempDir()
	var log strings.Builder
	for i := range 40 {
		fmt.Fprintf(&log, "[run 1] line %d\n[run 11] another\n", i)
	}
	log.WriteString("[run 1] \xff" + strings.Repeat("x", 5000) + "\r\n[run 1] \n")
	require.NoError(t, os.Mkdir(filepath.Join(w.Dir, schema.LogsDir), 0o755))
	require.NoError(t, os.WriteFile(w.LogPath(schema.CommandsLog), []byte(log.String()), 0o644))
	lines := w.decide(t).Violations[0].Witness.Lines
	require.Len(t, lines, quotedLines)
	assert.Equal(t, oracle.LogLine{Service: schema.CommandsLog, Line: 79, Text: "line 39"}, lines[quotedLines-2])
	assert.Regexp(t, "^\ufffdx{9,400}[^x].*x$", lines[quotedLines-1].Text)
}

func TestTheRunsOfATemplateAreJudgedToo(t *testing.T) {
	r := dbKilled().with(asTemplate).ranAs("finally", "check", "tester", 40, 41, schema.RunFailed).decide(t)
	require.Len(t, r.Violations, 1)
	assert.Equal(t, "commands/check", r.Violations[0].String())

	r = underFault("proc.pause", "tester", "tester").with(asTemplate).busy().decide(t)
	assert.NotContains(t, codes(r.Reasons), schema.FloorDrivers)
	assert.Len(t, told(r, "untested"), 1)
}

func TestADrivenPassNamesWhatItLetPass(t *testing.T) {
	r := dbKilled().busy().ranAs("driver", "b", "db", 0, 10, schema.RunKilled).
		add(-1, oracle.Event{Type: schema.EventUnusedPorts, Service: "db", Message: "port 9"}).
		add(-1, oracle.Event{Type: schema.EventUnwatchedFiles, Message: "too many"}).decide(t)
	require.Equal(t, schema.Pass, r.Verdict)
	for _, kind := range []string{"killed-runs", "unused-ports", "unwatched-files", "no-run-after-recovery"} {
		assert.Len(t, told(r, kind), 1, kind)
	}
}

func TestAStallExcusesACrashInADrivenWorldWhateverItsTimeout(t *testing.T) {
	crash := schema.Finding{Witness: oracle.Witness{Events: []oracle.Event{atSecond(6.5, oracle.EventExit)}}}
	w := dbKilled().add(6, stalled(5, 6))
	assert.Error(t, doubtOf(crash, &w.Evidence, stallsOf(&w.Evidence)))
}

// held is a world whose fault, from 10s to 20s, was to last for some time, and was met by traffic to api alone.
func held(window string, met float64) *drivenWorld {
	w := underFault("proc.kill", "all", "api", "db").with(measured(schema.EventTraffic, "db", 0))
	w.Events[1].Message += window
	w.add(11, oracle.Event{Type: schema.EventTraffic, Fault: 1, Figures: figures{"api": 1}})
	return w.add(met, oracle.Event{Type: schema.EventFaultMet, Fault: 1})
}

func TestAFailureThatThesisMayHaveCausedIsNoFail(t *testing.T) {
	const failed, second = schema.RunFailed, "@1s..2s"
	listening := oracle.Event{Type: schema.EventListening, Service: "db", Message: "port 9"}
	const waited = "thesis held proc.kill(all)@1s..2s for 9s longer than planned, waiting for traffic to db"
	for name, c := range map[string]struct {
		world *drivenWorld
		told  string
	}{
		"in the stretch":           {held(second, 10).ran(9, 16, failed), waited},
		"after a run through it":   {held(second, 10).ran(19, 25, failed), waited},
		"no traffic ever came":     {held(second, 20.5).ran(9, 16, failed), ""},
		"in a scenario":            {held("", 10).ran(9, 16, failed), "9s longer than planned, waiting for traffic to db"},
		"before a port was open":   {dbKilled().ran(1, 2, failed).add(3, listening), "2s before db first listened on port 9"},
		"before the stretch":       {held(second, 10).ran(9, 11.4, failed), ""},
		"before it, and in it":     {held(second, 10).ran(9, 11, failed).ran(12, 13, failed), ""},
		"in it, and after it":      {held(second, 10).ran(12, 13, failed).ran(20.5, 21, failed), ""},
		"held until first traffic": {held(second, 19.9).ran(9, 25, failed), ""},
		"not held":                 {held("@1s..11s", 10).ran(9, 25, failed), ""},
		"a scenario's long window": {dbKilled().ran(9, 25, failed), ""},
		"once the port was open":   {dbKilled().ran(1, 2, failed).add(3, listening).ran(4, 5, failed), ""},
		"held for something else": {
			held(second, 10).add(11.1, oracle.Event{Type: schema.EventTraffic, Fault: 1, Figures: figures{"api": 1, "db": 1}}).
				ran(9, 16, failed), "waiting for another fault, a probe or its own proof",
		},
	} {
		if r := c.world.decide(t); c.told == "" {
			assert.Equal(t, schema.Fail, r.Verdict, name)
		} else if assert.Equal(t, schema.Inconclusive, r.Verdict, name) {
			assert.Contains(t, r.Reasons[0].Message, c.told, name)
		}
	}
}

func TestAPassWarnsOfAWindowInWhichTheDriversSentNothing(t *testing.T) {
	sent := func(packets int64) oracle.Event {
		return oracle.Event{Type: schema.EventDriverTraffic, Fault: 1, Figures: figures{"packets": packets}}
	}
	r := dbKilled().busy().add(19, sent(0)).decide(t)
	assert.Equal(t, schema.Pass, r.Verdict)
	assert.Len(t, told(r, "untested"), 1)
	assert.Empty(t, told(dbKilled().busy().add(19, sent(0)).add(20, sent(1)).decide(t), "untested"))
	assert.Empty(t, told(dbKilled().busy().decide(t), "untested"))
}

func TestAFaultThatOnlyBackgroundTrafficMetIsAWarningOrAFloor(t *testing.T) {
	from := func(senders ...string) oracle.Event {
		return oracle.Event{Type: schema.EventBackgroundTraffic, Fault: 1, Service: "db", Services: senders}
	}
	polled := func() *drivenWorld { return dbKilled().busy().add(19, from("worker")) }
	r := polled().decide(t)
	assert.Equal(t, schema.Pass, r.Verdict)
	assert.Contains(t, fmt.Sprint(told(r, "untested")), "never led to db, which only worker sent data")
	assert.Empty(t, told(polled().add(25, from()).decide(t), "untested"))

	r = polled().with(func(s *sample) { s.World.Require.FaultedWork = true }).decide(t)
	require.Equal(t, schema.Inconclusive, r.Verdict)
	assert.Equal(t, schema.FloorTraffic, r.Reasons[0].Code)
}
