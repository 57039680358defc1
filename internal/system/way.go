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

// Running lists services under a way, to stand for the case that one of them runs in that way.
type Running map[Way][]string

// In reports whether that is the case.
func (r Running) In(ways Ways) bool {
	for way, services := range r {
		if slices.ContainsFunc(services, func(name string) bool { return ways[name] == way }) {
			return true
		}
	}
	return false
}
