package embedded

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// withScript returns the fixture with one more service, s, that runs a shell script in a volume.
func withScript(t *testing.T, script, settings string) *harness.Project {
	t.Helper()
	t.Parallel()
	testenv.NeedFUSE(t)
	p := harness.Fixture(t)
	p.Write("s.sh", "#!/bin/sh\ncd /data\n"+script+"\n")
	p.Edit("compose.yaml", "services:\n",
		"services:\n  s: {image: none, x-thesis: {program: ./s.sh}, volumes: [/data]}\n")
	p.Edit("thesis.yaml", "profiles:\n", "profiles:\n  s: {worlds: 1, workload: {rate: 200}, "+settings+"}\n")
	p.Lock()
	return p
}

// story lists the starts of s, the causes of its exits, and the heals.
func story(p *harness.Project, v schema.RunVerdict) (steps []string) {
	p.T.Helper()
	file, err := p.Bundle(v.Run).Open("world-0001/events.jsonl")
	require.NoError(p.T, err)
	defer file.Close()
	events, err := oracle.ReadLines[oracle.Event](file)
	require.NoError(p.T, err)
	for _, e := range events {
		switch {
		case e.Service == "s" && e.Type == oracle.EventStart, e.Type == oracle.EventHeal:
			steps = append(steps, string(e.Type))
		case e.Service == "s" && e.Type == oracle.EventExit:
			steps = append(steps, string(e.Exit.Cause))
		}
	}
	return steps
}

const failStop = `while echo x >>log; do sleep 0.01; done; echo "panic: cannot write"; exit 1`

func TestAFairCrashIsNoViolation(t *testing.T) {
	p := withScript(t, failStop, "duration: 1500ms, faults: [disk.error(s)@100ms..1500ms]")
	steps := story(p, p.Run(0, "--profile", "s"))
	assert.ElementsMatch(t, []string{"start", "fault", "start", "heal"}, steps)
}

func TestAFairCrashStaysDownUnderAKill(t *testing.T) {
	p := withScript(t, failStop, "duration: 2s, faults: [disk.error(s)@100ms..1500ms, proc.kill(s)@1200ms..2s]")
	assert.Equal(t, []string{"start", "fault", "heal", "start", "heal"}, story(p, p.Run(0, "--profile", "s")))
}

func TestACrashJustAfterTheHealIsFairToo(t *testing.T) {
	const untilHealed = `while echo x >>log; do sleep 0.01; done; until echo x >>log; do sleep 0.01; done; exit 1`
	p := withScript(t, untilHealed, "duration: 2500ms, faults: [disk.error(s)@100ms..300ms]")
	assert.ElementsMatch(t, []string{"start", "heal", "fault", "start"}, story(p, p.Run(0, "--profile", "s")))
}

func TestCrashesThatNoFaultExcuses(t *testing.T) {
	t.Parallel()
	const impatient = `while timeout -s KILL 3 sh -c 'echo x >>log'; do sleep 0.01; done; exit 1`
	for name, c := range map[string]struct{ script, settings, oracle string }{
		"not coming back after an outage": {
			`[ -e log ] && exit 1; echo x >log; exec sleep 600`,
			"duration: 1m, faults: [disk.power(s)@100ms..200ms]", "no-crash",
		},
		"under a slow disk": {
			impatient, "duration: 1m, faults: ['disk.latency(s, delay=1h)@100ms..1m']", "no-crash",
		},
		"before meeting an error": {
			impatient,
			"duration: 1m, faults: ['disk.error(s, file=other)@0s..1m', 'disk.latency(s, delay=1h)@100ms..1m']",
			"no-crash",
		},
		"a panic before meeting an error": {
			`[ -e db ] || { echo x >db; exec sleep 600; }; echo "panic: early"; sleep 1; echo x >log; exec sleep 600`,
			"duration: 1s, faults: ['disk.error(s, file=log)@0s..1s', proc.kill(s)@200ms..300ms]", "no-panic-log",
		},
		"a panic after the restart": {
			`[ -e log ] && echo "panic: again" && exec sleep 600; ` + failStop,
			"duration: 3s, faults: [disk.error(s)@100ms..300ms]", "no-panic-log",
		},
	} {
		t.Run(name, func(t *testing.T) {
			v := withScript(t, c.script, c.settings).Run(1, "--profile", "s")
			require.Len(t, v.Worlds[0].Violations, 1)
			assert.Equal(t, c.oracle, v.Worlds[0].Violations[0].Oracle)
		})
	}
}

func TestANodeThatRefusesDamageIsMended(t *testing.T) {
	const byContent, bySize = `[ "$(cat db)" = intact ]`, `[ -s db ]`
	t.Parallel()
	for mode, check := range map[string]string{"flip": byContent, "truncate, bytes=3": byContent,
		"truncate, bytes=7": bySize} {
		t.Run(mode, func(t *testing.T) {
			checking := `[ -e db ] || echo intact >db; ` + check + ` || exit 1; exec sleep 600`
			p := withScript(t, checking, "duration: 2s, faults: ['disk.corrupt(s, mode="+mode+")@100ms..1s']")
			assert.ElementsMatch(t, []string{"start", "fault", "start", "fault", "start", "heal"},
				story(p, p.Run(0, "--profile", "s")))
		})
	}
}

func TestFaultsThatAServiceNeverMeets(t *testing.T) {
	testenv.NeedClocks(t)
	p := withScript(t, "exec sleep 600", `duration: 1s, timeouts: {window: 500ms}, faults: [
    disk.error(s)@0s..100ms, 'clock.jump(s, by=1s)@0s..100ms', 'fd.limit(s, max=200)@0s..100ms', 'mem.limit(s, max=1GiB)@0s..100ms',
    disk.power(s)@200ms..300ms, disk.corrupt(s)@400ms..500ms]`)
	told := map[string]string{}
	for _, why := range p.Run(2, "--profile", "s").Worlds[0].Reasons {
		if why.Code == schema.FaultNoEffect {
			told[why.Fault] += why.Message
		}
	}
	for kind, why := range map[string]string{
		"disk.error": "made no disk request", "clock.jump": "did not read that clock", "fd.limit": "of the 200 allowed",
		"mem.limit": "of the 1073741824 allowed", "disk.power": "never wrote", "disk.corrupt": "has written no data",
	} {
		assert.Contains(t, told[kind], why)
	}
}

func TestLosingTheDiskOrTheTracerIsNotBlamedOnTheSystem(t *testing.T) {
	t.Parallel()
	testenv.NeedRareKernelPaths(t)
	testenv.NeedClocks(t)
	for victim, want := range map[string]schema.Code{"thesis-disk": schema.HostError,
		"thesis-clock": schema.NodeKilled} {
		run := harness.WithProfile(t,
			"worlds: 1, duration: 5m, faults: ['clock.jump(n1, by=1s)@0s..5m', "+
				"'disk.latency(n1, delay=1ms)@0s..5m']").Start("run", "--json")
		run.Await("disk.latency(n1) in effect")
		require.NoError(t, run.Descendant(victim).Kill())
		assert.Contains(t, harness.Codes(run.Exits(2).Verdict()), want)
	}
}

func TestAHostWithoutFUSEIsRefusedBeforeBoot(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, "faults: [disk.power(n1)@0s..1s]")
	p.Prefix = []string{
		testenv.NeedProgram(t, "unshare"), "--map-root-user", "--mount", "sh", "-c",
		`[ ! -e /dev/fuse ] || mount --bind /dev/null /dev/fuse; exec "$0" "$@"`,
	}
	run := p.Thesis(2, "run", "--backend", "embedded")
	assert.Regexp(t, `host.unfit: this host cannot do disk faults: .*\n +try: .*modprobe fuse`,
		run.Out.String()+run.Err.String())
	assert.NotContains(t, run.Err.String(), "booting")
	assert.Regexp(t, `MISSING +embedded disk`, p.Thesis(2, "doctor", "--backend", "embedded").Out.String())
}

func TestEtcdBearsOutagesAndSkews(t *testing.T) {
	t.Parallel()
	testenv.NeedWorlds(t)
	testenv.NeedFUSE(t)
	testenv.NeedClocks(t)
	testenv.NeedProgram(t, "etcd")
	p := harness.Example(t, "etcd")
	p.Edit("thesis.yaml", "profiles:\n", `profiles:
  outages:
    worlds: 1
    faults:
      - clock.jump(n1, by=-1h)@0s..3s
      - clock.drift(n2, rate=1.5)@0s..3s
      - disk.power(all)@500ms..600ms
      - disk.power(all, torn=true)@1500ms..1600ms
      - disk.error(n3)@2500ms..3s
`)
	p.Lock()
	p.Run(0, "--profile", "outages")
}

// The log file goes back to what was durable, which holds the panic.
func TestAnOutageDoesNotRepeatAnExcusedPanic(t *testing.T) {
	const script = `[ -s log ] && exec sleep 600; touch log; while echo x >>db; do sleep 0.01; done; ` +
		`echo "panic: cannot write" >log; sync log; echo bye >>log; exit 1`
	p := withScript(t, script,
		"duration: 1s, faults: ['disk.error(s, file=db)@100ms..300ms', disk.power(s)@600ms..700ms]")
	p.Edit("compose.yaml", "program: ./s.sh", "program: ./s.sh, logs: [/data/log]")
	p.Run(0, "--profile", "s")
}
