package system

import (
	"path"
	"slices"
)

// Writers lists the services that keep running, and can write to some of what a mount shows of a volume.
func (s System) Writers(m Mount) (names []string) {
	overlaps := func(other Mount) bool {
		a, b := "/volume/"+m.Subpath, "/volume/"+other.Subpath
		return other.IsWritableVolume() && other.Source == m.Source &&
			(Within(path.Clean(a), path.Clean(b)) || Within(path.Clean(b), path.Clean(a)))
	}
	for _, svc := range s.Services {
		if !svc.Job && !svc.IsStandIn() && slices.ContainsFunc(svc.Mounts, overlaps) {
			names = append(names, svc.Name)
		}
	}
	return names
}

// IsWritableVolume reports whether what a service writes to the mount outlasts a restart.
func (m Mount) IsWritableVolume() bool { return m.Kind == MountVolume && !m.ReadOnly }

// Outsiders lists those of a mount's Writers that are not among some services.
func (s System) Outsiders(m Mount, services []string) []string {
	return slices.DeleteFunc(s.Writers(m), func(name string) bool { return slices.Contains(services, name) })
}

// Volumes names those that the service mounts.
func (s Service) Volumes() (names []string) {
	for _, m := range s.Mounts {
		if m.Kind == MountVolume {
			names = append(names, m.Source)
		}
	}
	return names
}

// Sharers lists the other services that keep running, and mount a volume to which a service can write.
func (s System) Sharers(svc Service) (sharers []Service) {
	for _, other := range s.Services {
		shared := func(m Mount) bool { return m.IsWritableVolume() && slices.Contains(other.Volumes(), m.Source) }
		if other.Name != svc.Name && !other.Job && !other.IsStandIn() && slices.ContainsFunc(svc.Mounts, shared) {
			sharers = append(sharers, other)
		}
	}
	return sharers
}
