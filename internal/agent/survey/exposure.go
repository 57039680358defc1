package survey

import (
	"context"
	"sync"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/agent/part"
	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/pkg/oracle"
)

// counters are those of the fabric.
type counters interface {
	SentTo(name string) int64
	Unanswered(from, to string) int64
	SentToProgram(name string) (sent, unanswered int64)
}

// exposure holds a window open for some time after the first traffic that met it. A window that had missed its
// driver would otherwise end at the first packet, and the driver would survive a fault of a millisecond.
type exposure struct {
	part.Idle
	least    time.Duration
	counters counters

	mu sync.Mutex
	// before holds what each service of the latest fault had been sent and had answered, and metAt when that grew.
	before  map[string]int64
	metAt   time.Time
	onLinks bool
}

// Record implements wire.Observer.
func (*exposure) Record(oracle.Record) {}

// Event implements wire.Observer.
func (e *exposure) Event(event oracle.Event) {
	if event.Type != oracle.EventFault {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	kind, _ := fault.Lookup(event.Kind)
	e.before, e.metAt, e.onLinks = map[string]int64{}, time.Time{}, kind.OnLinks
	for _, name := range event.Services {
		sent, unanswered := e.read(name)
		e.before[name] = sent - unanswered
	}
}

// read counts the traffic that the latest fault can meet at one of its services.
func (e *exposure) read(name string) (sent, unanswered int64) {
	if e.onLinks {
		return e.counters.SentTo(name), e.counters.Unanswered("", name)
	}
	return e.counters.SentToProgram(name)
}

func (e *exposure) Attach(_ context.Context, w part.World) error {
	e.counters = w.Fabric
	return nil
}

func (e *exposure) Run(_, stop context.Context) {
	for cluster.Sleep(stop, lookEvery) {
		e.look(time.Now())
	}
}

func (e *exposure) MayHeal(int) bool { return e.look(time.Now()) >= e.least }

// look returns how long ago traffic first met the fault, or 0 if none has.
func (e *exposure) look(now time.Time) time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	for name, before := range e.before {
		if sent, _ := e.read(name); e.metAt.IsZero() && sent > before {
			e.metAt = now
		}
	}
	if e.metAt.IsZero() {
		return 0
	}
	return now.Sub(e.metAt)
}
