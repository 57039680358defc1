package system

import "slices"

// WithPins returns the system with each service's Pinned set, from a map by service.
func (s System) WithPins(pins map[string]string) System {
	s.Services = slices.Clone(s.Services)
	for i, svc := range s.Services {
		s.Services[i].Pinned = pins[svc.Name]
	}
	return s
}
