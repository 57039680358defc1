package fabric

import "cmp"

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
