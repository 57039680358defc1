package system

import (
	"cmp"
	"slices"
)

// Network names the service that owns this one's network namespace: itself, unless it is a sidecar.
func (s Service) Network() string { return cmp.Or(s.NetworkOf, s.Name) }

// OwnerOf returns the service whose network namespace, addresses and name files a service has.
func (s System) OwnerOf(svc Service) Service {
	if i := slices.IndexFunc(s.Services, func(other Service) bool { return other.Name == svc.NetworkOf }); i >= 0 {
		return s.Services[i]
	}
	return svc
}
