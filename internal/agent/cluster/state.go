package cluster

import (
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/internal/system"
)

// State is how far a service got with its boot.
type State struct {
	system.Service
	// Port is where clients reach a node, and 0 for any other service.
	Port int
	// Booted is set if its health check passed, or it is a job and finished.
	Booted bool
	// Restarts counts the exits after which it was started again, and LastExit tells the last of them.
	Restarts int
	LastExit string
	// Looping is set unless its last start has lasted clearly longer than those that failed, or it finished.
	Looping bool
	// StartedOn is the pass, if any, that let it start sooner than under Compose.
	StartedOn EarlyPass
	// Log is the end of its log.
	Log string
	// Check is, if its health check last failed, what that printed, a newline, and how it ended.
	Check string
	// Listens holds its listening TCP sockets, as the cluster closed.
	Listens []netip.AddrPort

	// longest is the most that a start which failed has lasted.
	longest time.Duration
}

// States tells of each service, once a cluster that never became ready is closed.
func (c *Cluster) States() (states []State) {
	for _, m := range c.Members {
		if m == nil {
			continue
		}
		m.mu.Lock()
		s := m.state
		m.mu.Unlock()
		s.Service, s.Port, s.Log, s.StartedOn = m.Spec, m.port, m.tail.String(), m.startedOn
		select {
		case <-m.booted:
			s.Booted = true
		default:
		}
		states = append(states, s)
	}
	return states
}

func (m *Member) note(change func(*State)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.state)
}

func (m *Member) noteRestart(how string, lasted time.Duration) {
	m.note(func(s *State) { s.Restarts, s.LastExit, s.longest = s.Restarts+1, how, max(s.longest, lasted) })
}

// noteEnd records what can be told only before the services are ended.
func (m *Member) noteEnd() {
	m.note(func(s *State) {
		in := m.running
		s.Looping = s.Restarts > 0 && !m.finished.Load() &&
			(in == nil || time.Since(in.began) < 2*s.longest+time.Second)
		if in == nil {
			return
		}
		if pids, _ := in.process.Pids(); len(pids) > 0 {
			s.Listens = procfs.ListeningOn(pids[0])
		}
	})
}

// tailSize is how much of each log is kept in memory.
const tailSize = 16 << 10

// tail keeps the last whole lines that were written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
	// panics, if set, reads all that is written.
	panics *panicWatch
}

func (t *tail) watch(panics *panicWatch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.panics = panics
}

// endWatch returns the panic that was seen since watch, if any, in the log of a process that exited with some status.
func (t *tail) endWatch(status int) (found string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.panics != nil {
		found, t.panics = t.panics.end(status), nil
	}
	return found
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.panics != nil {
		t.panics.read(p)
	}
	if t.data = append(t.data, p...); len(t.data) > 2*tailSize {
		t.data = append(t.data[:0], t.data[len(t.data)-tailSize-1:]...)
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.data) <= tailSize {
		return string(t.data)
	}
	// Part of a line might hold part of a secret.
	_, lines, _ := strings.Cut(string(t.data[len(t.data)-tailSize:]), "\n")
	return lines
}
