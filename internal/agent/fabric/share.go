package fabric

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync/atomic"
)

// Share makes a name stand for the host owner, in whose network namespace that service is. They have one count of
// traffic and the same clients. Links are named by the owner alone.
func (s *Switch) Share(name, owner string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.owners == nil {
		s.owners = map[string]string{}
	}
	s.owners[name] = owner
}

// owner returns the name of the host that a name stands for. The caller holds mu.
func (s *Switch) owner(name string) string { return cmp.Or(s.owners[name], name) }

// claims splits what is sent to a host among the running services in its namespace.
type claims struct {
	// byPort has the service that listens on each TCP port.
	byPort map[uint16]string
	// sent counts the frames to each one's ports and, under "", all others.
	sent map[string]*atomic.Int64
	// networked has those that have been seen to hold a socket.
	networked map[string]bool
}

// Claim says on which TCP ports a service listens, if its namespace has other running services.
func (s *Switch) Claim(name string, ports []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.byName[s.owner(name)]
	if h.claims == nil {
		h.claims = &claims{map[uint16]string{}, map[string]*atomic.Int64{"": {}}, map[string]bool{}}
	}
	h.claims.sent[name], h.claims.networked[name] = new(atomic.Int64), len(ports) > 0
	for _, port := range ports {
		h.claims.byPort[uint16(port)] = name
	}
}

// SawSocket says that a service that has made its Claim holds a TCP or UDP socket.
func (s *Switch) SawSocket(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byName[s.owner(name)].claims.networked[name] = true
}

func (c *claims) count(f frame) {
	var listener string
	if header, _ := f.transport(); header != nil && f.protocol() == TCP {
		listener = c.byPort[network.Uint16(header[2:])]
	}
	c.sent[listener].Add(1)
}

// SentToProgram is SentTo and Unanswered, for what a fault of a service's program can meet. Where services have made
// claims, that leaves out the others' ports. It takes in all packets on localhost, by which they call each other.
// A service that has never held a socket took part in none of that.
func (s *Switch) SentToProgram(name string) (sent, unanswered int64) {
	s.mu.RLock()
	h := s.byName[s.owner(name)]
	if h == nil || h.claims == nil || h.claims.sent[name] == nil {
		s.mu.RUnlock()
		return s.SentTo(name), s.Unanswered("", name)
	}
	if !h.claims.networked[name] {
		s.mu.RUnlock()
		return 0, 0
	}
	sent, byPort := h.claims.sent[""].Load()+h.claims.sent[name].Load(), maps.Clone(h.claims.byPort)
	s.mu.RUnlock()
	return sent + h.port.loopbackPackets(), s.unanswered(func(c *connection) bool {
		return c.link.To == h.Name && cmp.Or(byPort[c.ends[1].addr.Port()], name) == name
	})
}

// loopbackPackets returns the latest count that could be read, so that it never falls.
func (p *port) loopbackPackets() int64 {
	_ = p.inside(func() error {
		devices, err := os.ReadFile("/proc/thread-self/net/dev")
		_, counts, _ := strings.Cut(string(devices), " lo:")
		var size, packets int64
		if n, _ := fmt.Sscan(counts, &size, &packets); n == 2 {
			p.looped.Store(packets)
		}
		return err
	})
	return p.looped.Load()
}
