package fabric

import (
	"slices"
	"sync/atomic"
)

// Cut drops every frame on some links. Cuts overlap, and heal independently.
type Cut struct {
	sw      *Switch
	links   []Link
	dropped atomic.Int64
}

// Cut returns once no further frame can cross the links.
func (s *Switch) Cut(links []Link) *Cut {
	c := &Cut{sw: s, links: links}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range links {
		s.cuts[l] = append(s.cuts[l], c)
	}
	return c
}

// IsCut reports whether any cut holds a link.
func (s *Switch) IsCut(l Link) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.cuts[l]) > 0
}

// Dropped counts the frames that the cut has stopped.
func (c *Cut) Dropped() int64 { return c.dropped.Load() }

// Heal lifts this cut and no other.
func (c *Cut) Heal() {
	c.sw.mu.Lock()
	defer c.sw.mu.Unlock()
	for _, l := range c.links {
		c.sw.cuts[l] = slices.DeleteFunc(c.sw.cuts[l], func(other *Cut) bool { return other == c })
	}
}
