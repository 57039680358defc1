package fabric

import (
	"strings"
	"sync"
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

// count notes a frame that speaks. It answers if its receiver opened the connection.
func count(from, to *host, f frame, answers bool) {
	if strings.HasPrefix(from.Name, ProbeHost) || strings.HasPrefix(to.Name, ProbeHost) {
		return
	}
	from.traffic.Add(1)
	to.traffic.Add(1)
	to.sentTo.Add(1)
	counterOf(&to.sentBy, from.Name).Add(1)
	if _, data := f.transport(); len(data) > 0 {
		counterOf(&to.dataBy, from.Name).Add(1)
	}
	if !answers {
		to.calledBy.LoadOrStore(from.Name, nil)
	}
	if to.claims != nil {
		to.claims.count(f)
	}
}

func counterOf(counters *sync.Map, sender string) *atomic.Int64 {
	counter, known := counters.Load(sender)
	if !known {
		counter, _ = counters.LoadOrStore(sender, new(atomic.Int64))
	}
	return counter.(*atomic.Int64)
}

// SentBetween is SentTo for the frames of one sender.
func (s *Switch) SentBetween(from, to string) int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if h := s.byName[s.owner(to)]; h != nil {
		return counterOf(&h.sentBy, s.owner(from)).Load()
	}
	return 0
}

// DataBetween is SentBetween, less the frames that only open a connection. For two that share a host, it is all
// the packets on their localhost.
func (s *Switch) DataBetween(from, to string) int64 {
	s.mu.RLock()
	h, sender := s.byName[s.owner(to)], s.owner(from)
	s.mu.RUnlock()
	switch {
	case h == nil, from == to:
		return 0
	case h.Name == sender:
		return h.port.loopbackPackets()
	}
	return counterOf(&h.dataBy, sender).Load()
}

// Called reports whether, since ForgetTraffic, one service has sent another anything but answers on TCP connections
// that the other opened. Two that share a host are taken to call each other.
func (s *Switch) Called(from, to string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	h := s.byName[s.owner(to)]
	if h == nil {
		return false
	}
	_, called := h.calledBy.Load(s.owner(from))
	return called || h.Name == s.owner(from)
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
		h.calledBy.Clear()
	}
}
