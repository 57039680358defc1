package system

import "slices"

// Way is how a service is run.
type Way string

// The ways.
const (
	AsProgram Way = "program"
	FromImage Way = "image"
)

// WayOn says how a backend with these features runs the service. To have it run from its image, empty its Program.
func (s Service) WayOn(provided Features) Way {
	if s.OfHost || s.Program != "" && provided&Programs != 0 {
		return AsProgram
	}
	return FromImage
}

// HasImage reports whether the service names an image, a build or an archive.
func (s Service) HasImage() bool { return s.Image != "" || s.Build != nil || s.Archive != "" }

// Ways has the way of each service, by its name.
type Ways map[string]Way

// WaysOn says how a backend with these features runs each service.
func (s System) WaysOn(provided Features) Ways {
	ways := Ways{}
	for _, svc := range s.Services {
		ways[svc.Name] = svc.WayOn(provided)
	}
	return ways
}

// When confines a need or a note to some ways of running a system. The nil one always holds.
type When func(Ways) bool

func (w When) holds(ways Ways) bool { return w == nil || w(ways) }

// WhenAny holds if one of these services runs in that way.
func WhenAny(way Way, services ...string) When {
	return func(ways Ways) bool {
		return slices.ContainsFunc(services, func(name string) bool { return ways[name] == way })
	}
}
