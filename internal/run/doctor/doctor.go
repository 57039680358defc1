// Package doctor tries each thing that a run needs of this host, and says how to
// mend what is missing. A run makes the same probes before it boots anything.
package doctor

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/thesis/thesis/internal/agent/hostcheck"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/backend/all"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// Probe is the outcome of trying one ability.
type Probe struct {
	// Backend is empty for what every backend needs.
	Backend string `json:"backend,omitempty"`
	Name    string `json:"name"`
	OK      bool   `json:"ok"`
	// Found says what was done, if it could be.
	Found  string         `json:"found,omitempty"`
	Reason *schema.Reason `json:"reason,omitempty"`
}

// Among reports whether one of the probes says the same.
func (p Probe) Among(probes []Probe) bool {
	return slices.ContainsFunc(probes, func(other Probe) bool { return reflect.DeepEqual(p, other) })
}

func outcome(backend, name, found string, err error) Probe {
	if err != nil {
		return Probe{Backend: backend, Name: name, Reason: new(schema.ReasonOf(err, schema.HostUnfit))}
	}
	return Probe{Backend: backend, Name: name, OK: true, Found: found}
}

// Require returns the first reason why this host cannot run worlds with these
// kinds of fault, and keep their evidence in the project at dir.
func Require(ctx context.Context, dir string, l backend.Launcher, kinds []string) error {
	if _, err := room(dir); err != nil {
		return err
	}
	if _, err := executable(dir); err != nil {
		return err
	}
	return CheckHost(ctx, l, kinds...)
}

// Examine tries everything, on each of the named backends.
func Examine(ctx context.Context, dir string, backends []string) []Probe {
	found, err := oracle(ctx)
	probes := []Probe{outcome("", "oracle", found, err)}
	found, err = room(dir)
	probes = append(probes, outcome("", "room", found, err))
	found, err = executable(dir)
	probes = append(probes, outcome("", "exec", found, err))
	for _, b := range all.Backends {
		if slices.Contains(backends, b.Name) {
			probes = append(probes, examineBackend(ctx, b)...)
		}
	}
	return probes
}

// examineBackend stops where nothing further can be tried.
func examineBackend(ctx context.Context, b backend.Definition) (probes []Probe) {
	l, err := b.Open(ctx, system.System{}, func(string) {})
	if err != nil {
		return []Probe{outcome(b.Name, b.Requires, "", err)}
	}
	defer l.Close()
	found := "ran an agent"
	if place, ok := l.(fmt.Stringer); ok {
		found += " " + place.String()
	}
	var names []string
	for _, t := range hostcheck.All {
		names = append(names, t.Name)
	}
	failed, err := check(ctx, l, names)
	if probes = append(probes, outcome(b.Name, b.Requires, found, err)); err != nil {
		return probes
	}
	for _, t := range hostcheck.All {
		var err error
		if why, ok := failed[t.Name]; ok {
			err = why
		}
		probes = append(probes, outcome(b.Name, t.Name, t.Proves, err))
	}
	return probes
}

const imagesProbe = "images"

// WithImages adds, for each backend that started a service, the probe of what images need. Unlike Examine, it may
// make the image cache.
func WithImages(ctx context.Context, probes []Probe) (more []Probe) {
	for _, p := range probes {
		more = append(more, p)
		if b, _ := all.Lookup(p.Backend); p.OK && p.Name == hostcheck.Service && b.TryImages != nil {
			found, err := b.TryImages(ctx)
			more = append(more, outcome(b.Name, imagesProbe, found, err))
		}
	}
	return more
}

// ReadyFor reports whether the probes show that a backend has what this system needs, besides what Ready asks.
func ReadyFor(probes []Probe, backend string, sys system.System) bool {
	hasImages := slices.ContainsFunc(sys.Services, func(svc system.Service) bool { return svc.Program == "" })
	return !hasImages ||
		!slices.ContainsFunc(probes, func(p Probe) bool { return !p.OK && p.Backend == backend && p.Name == imagesProbe })
}

// Ready reports whether the probes show that a backend can run worlds with these kinds of fault.
func Ready(probes []Probe, backend string, kinds []string) bool {
	passed := func(backend, name string) bool {
		return slices.ContainsFunc(probes, func(p Probe) bool { return p.OK && p.Backend == backend && p.Name == name })
	}
	return passed("", "oracle") && passed("", "room") && passed("", "exec") &&
		!slices.ContainsFunc(hostcheck.For(kinds...), func(name string) bool { return !passed(backend, name) })
}

// ExamineSystem returns the failed probe if a backend's host would refuse one system, and otherwise nil.
func ExamineSystem(ctx context.Context, backend string, sys system.System) *Probe {
	b, err := all.Lookup(backend)
	if err == nil && b.CheckHost != nil {
		err = b.CheckHost(ctx, sys)
	}
	if err == nil {
		return nil
	}
	return new(outcome(backend, "limits", "", err))
}
