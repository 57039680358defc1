// Package fabric is a world's network: every IPv4 packet between its services
// and clients crosses a switch in this process, which can count and drop it.
package fabric

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"
)

// The layout of a frame as the switch reads it: a virtio header, which must be
// forwarded unchanged, then Ethernet, then IPv4.
const (
	ethernetAt = 10
	ipAt       = ethernetAt + 14
	protocolAt = ipAt + 9
	sourceAt   = ipAt + 12
	destAt     = ipAt + 16
	payloadAt  = ipAt + 20
	maxFrame   = ipAt + 1<<16
)

// Host is a named sender and receiver: a service or a client.
type Host struct {
	Name      string
	Addresses []netip.Prefix
	// Everywhere puts the host on every network. Others meet only in a shared subnet.
	Everywhere bool
}

// Link is one direction between two hosts.
type Link struct{ From, To string }

func (l Link) String() string { return l.From + "->" + l.To }

// port is one network namespace, which may hold several hosts.
type port struct {
	mac    [6]byte
	frames *os.File
	probes *os.File
}

type host struct {
	Host
	port *port
}

// Switch forwards frames between the namespaces plugged into it.
type Switch struct {
	ns      *os.File
	readers sync.WaitGroup
	probes  probes

	// mu is held for reading while a frame is forwarded, so that a change is in
	// force for every frame by the time that it returns.
	mu     sync.RWMutex
	ports  []*port
	byName map[string]*host
	byAddr map[netip.Addr]*host
	cuts   map[Link][]*Cut

	forwarded, unroutable, unsent, overflowed atomic.Int64
}

// reaches reports whether h has a route to addr, which belongs to other.
func (h *host) reaches(other *host, addr netip.Addr) bool {
	return h.Everywhere || other.Everywhere ||
		slices.ContainsFunc(h.Addresses, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// route returns an address by which a link's sender reaches its receiver.
func (s *Switch) route(l Link) (from *host, to netip.Addr, ok bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	from, other := s.byName[l.From], s.byName[l.To]
	if from == nil || other == nil || from.port == other.port {
		return nil, to, false
	}
	for _, p := range other.Addresses {
		if from.reaches(other, p.Addr()) {
			return from, p.Addr(), true
		}
	}
	return nil, to, false
}

// Exists reports whether a link's hosts share a network.
func (s *Switch) Exists(l Link) bool {
	_, _, ok := s.route(l)
	return ok
}

func (s *Switch) serve(p *port) {
	frame := make([]byte, maxFrame)
	for {
		n, err := p.frames.Read(frame)
		switch {
		case errors.Is(err, os.ErrClosed):
			return
		case err != nil:
			s.unsent.Add(1)
		case n >= payloadAt:
			s.forward(p, frame[:n])
		}
	}
}

func (s *Switch) forward(in *port, frame []byte) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	dest := netip.AddrFrom4([4]byte(frame[destAt:]))
	from, to := s.byAddr[netip.AddrFrom4([4]byte(frame[sourceAt:]))], s.byAddr[dest]
	if from == nil || to == nil || from.port != in || !from.reaches(to, dest) {
		s.unroutable.Add(1)
		return
	}
	if cuts := s.cuts[Link{from.Name, to.Name}]; len(cuts) > 0 {
		for _, c := range cuts {
			c.dropped.Add(1)
		}
		s.probes.settle(frame[ipAt:], false)
		return
	}
	copy(frame[ethernetAt:], to.port.mac[:])
	if _, err := to.port.frames.Write(frame); err != nil {
		s.unsent.Add(1)
		return
	}
	s.forwarded.Add(1)
}

// Figures counts the switch's work. "lost" counts frames that it dropped though
// no fault asked it to, and "unroutable" those to an address that nobody has.
func (s *Switch) Figures() map[string]int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, p := range s.ports {
		s.overflowed.Add(p.overflow())
	}
	return map[string]int64{
		"forwarded":  s.forwarded.Load(),
		"unroutable": s.unroutable.Load(),
		"lost":       s.unsent.Load() + s.overflowed.Load(),
	}
}

// Close unplugs everything.
func (s *Switch) Close() {
	// The kernel waits out a grace period for each packet socket, so close them together.
	for _, p := range s.ports {
		s.readers.Go(func() { _, _ = p.frames.Close(), p.probes.Close() })
	}
	s.readers.Wait()
	_ = s.ns.Close()
}
