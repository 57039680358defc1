package cluster

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// afterglow is how long after a fault's end a process may still die of what it met during it.
const afterglow = 3 * time.Second

// ExitExcuse say when a fault fairly makes a member exit.
type ExitExcuse struct {
	// Fair reports whether the member has met the fault.
	Fair func() bool
	// Repair, if set, is called before a member that exited is started again.
	Repair func() error
	// Lasting says that what the fault did stays for as long as the process runs.
	Lasting bool
}

// Excuse makes a fault answerable for a member's exits, and for the panics in its log.
type Excuse struct {
	ExitExcuse
	member *Member
	exits  atomic.Int64
	// ended and void are guarded by the member's lock. Between the two, the
	// excuse covers only the process that was running at its end.
	ended, void bool

	// record guards what the events say: that it began, and that they will say no more.
	// The member's lock cannot, as it is held while a failed start's output is awaited.
	record        sync.Mutex
	begun, closed bool
}

// Excuse must be called before the member can meet the fault. If it exits, it
// stays down until the excuse ends.
func (m *Member) Excuse(g ExitExcuse) *Excuse {
	m.mu.Lock()
	defer m.mu.Unlock()
	e := &Excuse{ExitExcuse: g, member: m}
	m.excuses = append(m.excuses, e)
	m.cluster.rec.BeforeLog(m.Spec.Name, func() { e.begin() })
	return e
}

// begin reports whether the member has met the fault, and records that once. Asked
// before each write to the log, it leaves all that was logged earlier unexcused.
func (e *Excuse) begin() bool {
	e.record.Lock()
	defer e.record.Unlock()
	if m := e.member; !e.begun && !e.closed && e.Fair() {
		e.begun = true
		m.cluster.rec.Event(oracle.Event{Type: oracle.EventExcuse, Service: m.Spec.Name})
	}
	return e.begun
}

// Exits counts the exits that were excused.
func (e *Excuse) Exits() int64 { return e.exits.Load() }

// End starts the member again if it exited. If it exits soon after, it is started again then.
func (e *Excuse) End(ctx context.Context) error {
	m := e.member
	m.mu.Lock()
	e.ended = true
	running := m.life != nil
	m.mu.Unlock()
	if running && !e.Lasting {
		time.AfterFunc(afterglow, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			// A backend may be slow to report an exit.
			if m.life != nil {
				if _, err := m.life.process.Pids(); err == nil {
					e.lapse()
				}
			}
		})
	}
	return m.revive(ctx)
}

// lapse needs the member's lock.
func (e *Excuse) lapse() {
	if m := e.member; !e.void && !m.cluster.closing.Load() {
		e.record.Lock()
		defer e.record.Unlock()
		e.void, e.closed = true, true
		if e.begun {
			m.cluster.rec.Event(oracle.Event{Type: oracle.EventExcuseEnd, Service: m.Spec.Name})
		}
	}
}

// excused decides whether a life that has just ended fell to a fault. It needs the member's lock.
func (m *Member) excused(l *life) bool {
	for _, e := range m.excuses {
		if !e.void && e.begin() {
			e.exits.Add(1)
			l.excuses = append(l.excuses, e)
		}
	}
	if len(l.excuses) > 0 && l.sent == 0 {
		m.fallen = l
	}
	return len(l.excuses) > 0
}

// lapseEnded withdraws the excuses that do not extend to a new process. It needs the member's lock.
func (m *Member) lapseEnded() {
	for _, e := range m.excuses {
		if e.ended && !e.Lasting {
			e.lapse()
		}
	}
}

// revive starts a member that fell, once every fault that it fell to has ended.
func (m *Member) revive(ctx context.Context) error {
	m.mu.Lock()
	l := m.fallen
	for i := 0; l != nil && i < len(l.excuses); i++ {
		if !l.excuses[i].ended {
			l = nil
		}
	}
	if l != nil {
		m.fallen = nil
	}
	m.mu.Unlock()
	if l == nil {
		return nil
	}
	<-l.ended
	for _, e := range l.excuses {
		if e.Repair != nil {
			if err := e.Repair(); err != nil {
				return err
			}
		}
		m.mu.Lock()
		e.lapse()
		m.mu.Unlock()
	}
	return m.Start(ctx)
}

// reviveLate is revive for an exit that may have come after the faults' end.
func (m *Member) reviveLate(ctx context.Context) {
	if err := m.revive(ctx); err != nil && !m.cluster.closing.Load() {
		m.cluster.abort(schema.ReasonOf(err, schema.FaultNotHealed).At(m.Spec.Name))
	}
}
