package startup

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/child/procfs"
)

// tree sorts a service's processes, from the outermost in. A wrapper only waits for its children. A program is the
// first process below the wrappers, and what it starts is its own affair. Anything else is a step of an entrypoint.
// What an entrypoint left in the background is a child of the program that it became, but is sorted like a sibling.
type tree struct {
	children map[int][]procfs.Process
	// longSleep is the shortest sleep that only keeps a service alive.
	longSleep time.Duration
	// firstShell is the pid of the shell with whose script the service ends, if there is one.
	firstShell int

	// shape names the wrappers and the programs.
	shape []string
	// programs has the command line of each program, and whether it listens.
	programs map[string]bool
	hasStep  bool
	// underShell says that one of the wrappers is a shell, whose script may go on.
	underShell bool
}

func newTree(processes []procfs.Process, s Service) *tree {
	t := &tree{
		children: map[int][]procfs.Process{}, programs: map[string]bool{},
		longSleep: max(time.Minute, 2*s.Pace.After(0)),
	}
	for _, p := range processes[1:] {
		t.children[p.Parent] = append(t.children[p.Parent], p)
	}
	if at := slices.IndexFunc(processes, func(p procfs.Process) bool { return p.Shell || !p.Waits }); at >= 0 {
		t.firstShell = processes[at].Pid
	}
	if s.Supervisor {
		t.addProgram(processes[0])
	} else {
		t.visit(processes[0])
	}
	return t
}

// atWork reports whether the entrypoint has steps left. A program that does not listen, beside another, may be one.
func (t *tree) atWork() bool {
	for _, listens := range t.programs {
		if !listens && len(t.programs) > 1 {
			return true
		}
	}
	return t.hasStep
}

func (t *tree) visit(p procfs.Process) {
	children := t.children[p.Pid]
	switch {
	case len(p.Listens) > 0:
		t.addProgram(p)
		t.visitLeftBehind(p)
	case t.onlyStays(p):
	case p.Shell && t.idles(p):
		t.addWrapper(p, slices.DeleteFunc(slices.Clone(children), isSleep))
	case len(children) > 0 && onlyWaits(p):
		t.addWrapper(p, children)
	case p.Shell, isSleep(p), t.listens(p):
		t.hasStep = true
	default:
		t.addProgram(p)
		t.visitLeftBehind(p)
	}
}

// visitLeftBehind visits the children that a program may have inherited from a script.
func (t *tree) visitLeftBehind(p procfs.Process) {
	for _, child := range t.children[p.Pid] {
		if child.Shell || child.IgnoresQuit && !child.Forked && !p.IgnoresQuit {
			t.visit(child)
		}
	}
}

// idles reports whether a shell sleeps in the last loop of its script, and no step of the start can follow that.
func (t *tree) idles(p procfs.Process) bool {
	return slices.ContainsFunc(t.children[p.Pid], isSleep) &&
		(idlesInLastLoop(p.Script) || p.Pid == t.firstShell && endsInOnlyWait(p.Script))
}

func (t *tree) addWrapper(p procfs.Process, children []procfs.Process) {
	t.shape, t.underShell = append(t.shape, fmt.Sprint(p.Pid, p.Args)), t.underShell || p.Shell
	for _, child := range children {
		t.visit(child)
	}
}

func (t *tree) addProgram(p procfs.Process) {
	t.shape = append(t.shape, fmt.Sprint(p.Pid, p.Name()))
	line := strings.Join(p.Args, " ")
	t.programs[line] = t.programs[line] || t.listens(p)
}

// listens reports whether a process or one of its descendants does.
func (t *tree) listens(p procfs.Process) bool {
	return len(p.Listens) > 0 || slices.ContainsFunc(t.children[p.Pid], t.listens)
}

// onlyStays reports whether a process does nothing but keep the service alive, or pass on its output.
func (t *tree) onlyStays(p procfs.Process) bool {
	if isSleep(p) {
		return len(p.Args) > 1 && sleepTime(p.Args[1]) >= t.longSleep.Seconds()
	}
	return slices.Contains([]string{"tail", "cat", "tee"}, p.Name())
}

func isSleep(p procfs.Process) bool { return p.Name() == "sleep" }

// sleepTime reads an argument of sleep(1) as seconds, or as 0.
func sleepTime(arg string) float64 {
	number := strings.TrimRight(arg, "smhd")
	seconds, _ := strconv.ParseFloat(number, 64)
	return seconds * map[string]float64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}[arg[len(number):]]
}

// packageRunners wait for their one child in an event loop whose timers make it look like any other.
var packageRunners = regexp.MustCompile(`^(npm|npx|yarn|pnpm|bun)(-cli)?(\.[cm]?js)?$`)

func onlyWaits(p procfs.Process) bool {
	if p.Shell {
		return p.Waits && !willExec(p.Script)
	}
	return p.Waits || packageRunners.MatchString(p.Name()) ||
		p.Name() == "node" && len(p.Args) > 1 && packageRunners.MatchString(path.Base(p.Args[1]))
}
