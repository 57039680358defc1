package fabric

// speaks reports whether a frame carries data or opens a connection. The kernel
// sends the other kinds by itself, also for a program that is idle or dead.
func (f frame) speaks() bool {
	header, data := f.transport()
	return len(data) > 0 || header != nil && f.protocol() == TCP && header[flagsAt]&syn != 0
}

// Traffic counts the frames to or from a host that carried data or opened a
// connection, whether or not they arrived. Probes are left out.
func (s *Switch) Traffic(name string) int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byName[name].traffic.Load()
}

// ForgetTraffic starts every host's count again.
func (s *Switch) ForgetTraffic() {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, h := range s.byName {
		h.traffic.Store(0)
	}
}
