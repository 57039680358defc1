package fabric

import (
	"strings"
	"sync/atomic"
	"time"
)

// ProbeHost starts the name of a host that only observes the system. What it sends and is sent is no traffic.
const ProbeHost = "client:probe"

// speaks reports whether a frame carries data or opens a connection. The kernel
// sends the other kinds by itself, also for a program that is idle or dead.
func (f frame) speaks() bool {
	header, data := f.transport()
	return len(data) > 0 || header != nil && f.protocol() == TCP && header[flagsAt]&syn != 0
}

// count notes a frame that speaks.
func count(from, to *host, f frame) {
	if strings.HasPrefix(from.Name, ProbeHost) || strings.HasPrefix(to.Name, ProbeHost) {
		return
	}
	from.traffic.Add(1)
	to.traffic.Add(1)
	to.sentTo.Add(1)
	to.sentFrom(from.Name).Add(1)
	if to.claims != nil {
		to.claims.count(f)
	}
}

func (h *host) sentFrom(sender string) *atomic.Int64 {
	counter, known := h.sentBy.Load(sender)
	if !known {
		counter, _ = h.sentBy.LoadOrStore(sender, new(atomic.Int64))
	}
	return counter.(*atomic.Int64)
}

// SentBetween is SentTo for the frames of one sender.
func (s *Switch) SentBetween(from, to string) int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if h := s.byName[s.owner(to)]; h != nil {
		return h.sentFrom(s.owner(from)).Load()
	}
	return 0
}

// SentTo counts those frames of Traffic that were addressed to a host. It only grows, whatever ForgetTraffic
// does, and is 0 for a name that no host has.
func (s *Switch) SentTo(name string) int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if h := s.byName[s.owner(name)]; h != nil {
		return h.sentTo.Load()
	}
	return 0
}

// awaitedFor is how long data counts as a request that awaits its answer. Some protocols never answer.
const awaitedFor = 5 * time.Second

// Unanswered counts the open TCP connections to a host, from one other or from any if from is "", on which it has
// lately been sent data and has not answered. Such a caller meets a fault that begins now, though it sends no more.
func (s *Switch) Unanswered(from, to string) int64 {
	s.mu.RLock()
	from, to = s.owner(from), s.owner(to)
	s.mu.RUnlock()
	return s.unanswered(func(c *connection) bool { return c.link.To == to && (from == "" || c.link.From == from) })
}

func (s *Switch) unanswered(chosen func(*connection) bool) (count int64) {
	all := &s.connections
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, c := range all.byEnds {
		if chosen(c) && !strings.HasPrefix(c.link.From, ProbeHost) && c.resetAt.IsZero() && time.Since(c.askedAt) < awaitedFor {
			count++
		}
	}
	return count
}

// Traffic counts the frames to or from a host that carried data or opened a
// connection, whether or not they arrived. Probes are left out.
func (s *Switch) Traffic(name string) int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byName[s.owner(name)].traffic.Load()
}

// ForgetTraffic starts every host's count again.
func (s *Switch) ForgetTraffic() {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, h := range s.byName {
		h.traffic.Store(0)
	}
}
