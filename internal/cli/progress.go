package cli

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

const redrawEvery = 100 * time.Millisecond

// progress tells how a run is going: on a terminal by a line for each running
// world, redrawn in place, and elsewhere by plain lines. It is a run.Observer.
type progress struct {
	log      io.Writer
	terminal *os.File

	mu      sync.Mutex
	worlds  map[string]*worldProgress
	drawn   int
	drawnAt time.Time
}

type worldProgress struct {
	began  time.Time
	phase  string
	faults map[int]string
	ops    schema.OpCounts
}

func (a *app) progress() *progress {
	p := &progress{log: a.log, worlds: map[string]*worldProgress{}}
	if term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb" {
		p.terminal = os.Stderr
	}
	return p
}

func (p *progress) Note(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.say(text)
}

func (p *progress) Event(name string, e oracle.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := p.world(name)
	news := ""
	switch e.Type {
	case oracle.EventPhase:
		if w.phase = e.Phase; e.Phase == oracle.PhaseBoot {
			news = "booting"
		}
	case oracle.EventFault:
		w.faults[e.Fault] = fmt.Sprintf("%s(%s)", e.Kind, strings.Join(e.Services, ","))
		news = w.faults[e.Fault] + " in effect"
	case oracle.EventHeal:
		news = w.faults[e.Fault] + " healed"
		delete(w.faults, e.Fault)
	}
	if p.terminal == nil && news != "" {
		p.say(name + "  " + news)
	}
	p.draw()
}

func (p *progress) Record(name string, r oracle.Record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.world(name).ops.Add(r.Type)
	if time.Since(p.drawnAt) >= redrawEvery {
		p.draw()
	}
}

func (p *progress) Result(r schema.Result) {
	p.mu.Lock()
	defer p.mu.Unlock()
	took := time.Since(p.world(r.Name).began)
	delete(p.worlds, r.Name)
	why := ""
	if len(r.Violations) > 0 {
		why = " " + oneLine(r.Violations[0].String())
	} else if len(r.Reasons) > 0 {
		why = " " + string(r.Reasons[0].Code)
	}
	p.say(fmt.Sprintf("%s  %s%s  %s, %s, %.1fs", r.Name, r.Verdict, why, plural(r.Ops.Total(), "operation"), plural(len(r.Faults), "fault"), took.Seconds()))
}

func (p *progress) world(name string) *worldProgress {
	if p.worlds[name] == nil {
		p.worlds[name] = &worldProgress{began: time.Now(), faults: map[int]string{}}
	}
	return p.worlds[name]
}

// say writes a line that stays, above those that are redrawn.
func (p *progress) say(line string) {
	p.erase()
	fmt.Fprintln(p.log, line)
	p.draw()
}

func (p *progress) erase() {
	if p.drawn > 0 {
		fmt.Fprintf(p.terminal, "\r\x1b[%dA\x1b[J", p.drawn)
		p.drawn = 0
	}
}

func (p *progress) draw() {
	if p.drawnAt = time.Now(); p.terminal == nil {
		return
	}
	p.erase()
	width, height, err := term.GetSize(int(p.terminal.Fd()))
	if err != nil || width < 2 {
		width, height = 80, 24
	}
	for _, name := range slices.Sorted(maps.Keys(p.worlds)) {
		if w := p.worlds[name]; p.drawn < height-1 {
			faults := strings.Join(slices.Sorted(maps.Values(w.faults)), " ")
			line := fmt.Sprintf("%s  %-8s %d ok, %d fail, %d info  %s", name, w.phase, w.ops.Ok, w.ops.Fail, w.ops.Info, faults)
			fmt.Fprintf(p.log, "%.*s\n", width-1, line)
			p.drawn++
		}
	}
}
