package startup

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/internal/system"
)

const (
	step   = 50 * time.Millisecond
	docker = 10 * time.Second
)

// processes reads one from each line. Its indent is its depth, and after " | " come its states and addresses.
func processes(lines ...string) (all []procfs.Process) {
	var parents [8]int
	for i, line := range lines {
		command, traits, _ := strings.Cut(line, " | ")
		depth := len(command) - len(strings.TrimLeft(command, " "))
		p := procfs.Process{Pid: i + 1, Parent: parents[depth], Args: strings.Fields(command)}
		parents[depth+1] = p.Pid
		p.Script, p.Shell = strings.CutPrefix(strings.TrimSpace(command), "sh ")
		for trait := range strings.FieldsSeq(traits) {
			p.Waits, p.Busy = p.Waits || trait == "waits", p.Busy || trait == "busy"
			p.Forked, p.IgnoresQuit = p.Forked || trait == "forked", p.IgnoresQuit || trait == "&"
			if address, err := netip.ParseAddrPort(trait); err == nil || trait == "unix" {
				p.Listens = append(p.Listens, address)
			}
		}
		all = append(all, p)
	}
	return all
}

// opensAt looks from a time on until the gate is open.
func opensAt(g *Gate, from time.Duration, seen func(now time.Duration) []procfs.Process) time.Duration {
	for now := from; ; now += step {
		if g.Look(now, seen(now)); g.Open() {
			return now
		}
	}
}

func always(lines ...string) func(time.Duration) []procfs.Process {
	all := processes(lines...)
	return func(time.Duration) []procfs.Process { return all }
}

func service(ports ...int) Service {
	return Service{Pace: system.HealthPace{Interval: docker}, Ports: ports}
}

func TestWhenAPassCounts(t *testing.T) {
	const server, shell, port = "db | 0.0.0.0:80", "sh start | waits", true
	const watch = "while ping; do sleep 1; done"
	for _, c := range []struct {
		name     string
		declares bool
		want     time.Duration
		seen     []string
	}{
		{"a server", port, whenServing, []string{server}},
		{"a busy server", port, whenServing, []string{server + " busy"}},
		{"a server that declares nothing", !port, whenServing, []string{"db | [::]:80"}},
		{"under a shell and an init", port, whenServing, []string{"init | waits", " " + shell, "  " + server}},
		{"under npm", port, whenServing, []string{"npm start", " " + shell, "  " + server}},
		{"under yarn", port, whenServing, []string{"node /opt/yarn/bin/yarn.js start", " " + server}},
		{"with workers", port, whenServing, []string{server, " worker", " sleep 1"}},
		{"whose workers listen", port, whenServing, []string{"db | waits", " " + server, " " + server}},
		{"beside a daemon", port, whenServing, []string{shell, " " + server, " epmd | 0.0.0.0:4369"}},
		{"beside tail", port, whenServing, []string{shell, " " + server, " tail -f log"}},
		{"beside a loop", port, whenServing, []string{"sh db & while :; do sleep 1; done", " " + server, " sleep 1"}},
		{"with a logger of its own", port, whenServing, []string{server, " logger | forked &"}},
		{"in the background, with a helper", port, whenServing, []string{shell, " " + server + " &", "  helper | &"}},
		{"above tail in the background", port, whenServing, []string{server, " tail -f log | &"}},
		{"a daemon that is watched", port, whenServing, []string{"sh db -d; " + watch, " " + server, " sleep 1"}},
		{"nothing but a long sleep", port, whenServing, []string{shell, " sleep 1h"}},
		{"nothing but an endless sleep", port, whenServing, []string{"sleep infinity"}},

		{"a worker", !port, whenUnsure, []string{shell, " worker"}},
		{"a worker that forks", !port, whenUnsure, []string{"worker | waits", " worker", " worker"}},
		{"one of its ports is closed", port, whenUnsure, []string{"db | 0.0.0.0:81 127.0.0.1:80"}},
		{"its port is closed", port, whenLacking, []string{"db"}},
		{"meant for loopback", !port, whenLacking, []string{"db | 127.0.0.1:80"}},
		{"only on loopback", port, whenLacking, []string{"db | 127.0.0.1:80 unix"}},

		{"only on loopback, under a script", port, docker, []string{shell, " db | 127.0.0.1:80"}},
		{"a script is left in the background", port, docker, []string{server, " sh seed | waits", "  sleep 1"}},
		{"a program is left in the background", port, docker, []string{server, " seed | &"}},
		{"a script is left beside a worker", !port, docker, []string{"worker", " sh seed | forked"}},
		{"an inner script waits", !port, docker, []string{shell, " sh " + watch + " | waits", "  sleep 1"}},
		{"busy, and its port is closed", port, docker, []string{"db | busy"}},
		{"a sleep before exec", !port, docker, []string{shell, " sleep 9"}},
		{"a shell that sleeps by itself", !port, docker, []string{"sh read -t 9"}},
		{"a script sleeps beside a server", port, docker, []string{shell, " " + server, " sleep 9"}},
		{"a client works beside a server", port, docker, []string{shell, " " + server, " client -f init.sql"}},
		{"beside a daemonized server", port, docker, []string{"init | waits", " " + shell, "  sleep 9", " " + server}},
		{"a program sleeps above a server", port, docker, []string{"python entry.py", " " + server}},
		{"a script has yet to exec", port, docker, []string{"sh db --once; exec db | waits", " " + server}},

		{"a temporary server on a socket", port, docker + grace, []string{shell, " db | unix", " sleep 9"}},
		{"a temporary server on loopback", !port, docker + grace, []string{"python entry.py", " db | [::1]:80"}},
	} {
		s := service()
		if c.declares {
			s = service(80)
		}
		assert.Equal(t, c.want, opensAt(NewGate(s), 0, always(c.seen...)), c.name)
	}
}

func TestASupervisorIsTheProgram(t *testing.T) {
	s, seen := service(80), always("supervisor", " db | 0.0.0.0:80", " worker")
	assert.Equal(t, docker, opensAt(NewGate(s), 0, seen))
	s.Supervisor = true
	assert.Equal(t, whenServing, opensAt(NewGate(s), 0, seen))
}

func TestAServiceThatNothingWaitsForMayListenOnLoopback(t *testing.T) {
	s := service(80)
	s.Unneeded = true
	assert.Equal(t, whenServing, opensAt(NewGate(s), 0, always("db | 127.0.0.1:80")))
	assert.Equal(t, docker+grace, opensAt(NewGate(s), 0, always("sh start | waits", " db | unix", " sleep 9")))
}

func TestASlowStartCountsOnlyAtDockersTimes(t *testing.T) {
	s := service(80)
	s.Pace = system.HealthPace{SlowStart: true}.Or(s.Pace)
	assert.Equal(t, docker, opensAt(NewGate(s), 0, always("db | 0.0.0.0:80")))
}

func TestAChangeBeginsTheWaitAnew(t *testing.T) {
	opened := opensAt(NewGate(service(80)), 0, func(now time.Duration) []procfs.Process {
		if now < 2*time.Second {
			return processes("db")
		}
		return processes("db | 0.0.0.0:80")
	})
	assert.Equal(t, 2*time.Second+whenServing, opened)
}

func TestOneLookDoesNotVouchForAStall(t *testing.T) {
	g := NewGate(service())
	g.Look(0, processes("worker"))
	g.Look(9*time.Second, processes("worker"))
	assert.False(t, g.Open())
}

func TestOnlyAFailureAtOneOfDockersTimesPutsOffTheNext(t *testing.T) {
	g, seen := NewGate(service()), always("sh read")
	g.Look(time.Second, seen(0))
	g.Failed(2 * time.Second)
	assert.Equal(t, docker, opensAt(g, 2*time.Second, seen))
	g.Failed(docker + time.Second)
	assert.Equal(t, 2*docker+time.Second, opensAt(g, docker+time.Second, seen))
}

func TestWhatAScriptsTextShows(t *testing.T) {
	for script, want := range map[string][2]bool{
		"prepare\n\texec \"$@\"":                             {true, false},
		"if a; then exec db; fi":                             {true, false},
		"prepare && exec db":                                 {true, false},
		"exec >log 2>&1; exec 3<in; db":                      {false, false},
		"bundle exec db # then; exec it":                     {false, false},
		"touch ready; while true; do work; sleep 1; done\n":  {false, true},
		"while sleep 5\ndo work\ndone":                       {false, true},
		"sleep 3; while true; do sleep 1; done":              {false, false},
		"while true; do sleep 1; try && break; done":         {false, false},
		"while :; do sleep 1; done; db":                      {false, false},
		"while true; do sleep 1; if a; then exec b; fi done": {true, false},
	} {
		assert.Equal(t, want, [2]bool{willExec(script), idlesInLastLoop(script)}, script)
	}
}
