package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/backend/all"
	"github.com/thesis/thesis/internal/run/doctor"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// chooseBackend gives the test the named backend, or else the default one, and refuses a system that it cannot run.
func (t *Test) chooseBackend(ctx context.Context, name string) (err error) {
	if t.System.Storage, err = system.AskedStorage(); err != nil {
		return err
	}
	var chosen backend.Definition
	if name == "" {
		chosen, t.passedOver = t.defaultBackend(ctx, all.Backends)
	} else if chosen, err = all.Lookup(name); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	t.settle(chosen)
	if err := chosen.Admit(ctx, t.System); err != nil {
		return t.withOtherCures(err)
	}
	for _, other := range t.passedOver {
		if other.wasDefault {
			t.WhyBackend = other.note(t.Backend)
		}
	}
	if chosen.Notes != nil {
		t.Notes = chosen.Notes(t.System)
	}
	return nil
}

// unusable says why a backend cannot run a system on this host.
type unusable struct {
	backend string
	why     schema.Reason
	// wasDefault is set if the user would have expected it to.
	wasDefault bool
}

func (u unusable) String() string {
	return fmt.Sprintf("the %s backend cannot be used: %s", u.backend, u.why.Message)
}

func (u unusable) note(chosen string) string {
	if u.why.Code == schema.EngineUnreachable {
		// Many hosts have no engine, and need none.
		return fmt.Sprintf("using the %s backend, since %s", chosen, u.why.Message)
	}
	return fmt.Sprintf("%s (try: %s)", u, u.why.Hint)
}

// defaultBackend returns the first backend that can run the system on this host, and why others cannot.
// The last that meets the system's needs is taken untried, so that its own failure is what the user reads.
func (t *Test) defaultBackend(ctx context.Context, table []backend.Definition) (backend.Definition, []unusable) {
	var able []backend.Definition
	var unable []unusable
	order := t.preferred(table)
	for _, b := range order {
		if sys, _ := t.assign(b); sys.Unmet(b.Provides) == nil {
			able = append(able, b)
		} else {
			why := schema.ReasonOf(sys.Unmet(b.Provides), schema.ConfigInvalid)
			unable = append(unable, unusable{b.Name, why, b.Name == table[0].Name && t.allHavePrograms()})
		}
	}
	if len(able) == 0 {
		first := max(0, slices.IndexFunc(unable, func(u unusable) bool { return u.wasDefault }))
		return order[first], slices.Delete(unable, first, first+1)
	}
	// Elsewhere than on Linux only plans are made, and no backend is better than another.
	for ; len(able) > 1 && backend.RequireLinux() == nil; able = able[1:] {
		err := tryBackend(ctx, able[0])
		// A mistake in the backend's own settings is for the user to mend.
		if err == nil || schema.ReasonOf(err, schema.HostUnfit).Code == schema.ConfigInvalid {
			break
		}
		unable = append(unable, unusable{able[0].Name, schema.ReasonOf(err, schema.HostUnfit), true})
	}
	return able[0], unable
}

// preferred moves behind the others each backend that is not the default for the system.
func (t *Test) preferred(table []backend.Definition) []backend.Definition {
	var first, last []backend.Definition
	for _, b := range table {
		if b.DefaultFor == 0 || t.System.Unmet(b.DefaultFor) == nil {
			first = append(first, b)
		} else {
			last = append(last, b)
		}
	}
	return slices.Concat(first, last)
}

func tryBackend(ctx context.Context, b backend.Definition) error {
	l, err := b.Open(ctx, system.System{}, func(string) {})
	if err != nil {
		return err
	}
	defer l.Close()
	return doctor.CheckHost(ctx, l)
}

// withOtherCures adds to a backend's refusal of the system why no other backend runs it, and what would have spared
// it an image.
func (t *Test) withOtherCures(err error) error {
	why := schema.ReasonOf(err, schema.HostError)
	own := why
	switch why.Code {
	case schema.ConfigInvalid, schema.HostUnfit, schema.EngineUnreachable, schema.EngineLost:
		for _, other := range t.passedOver {
			if other.why.Message != own.Message {
				why.Message += "; and " + other.String()
				why.Hint += fmt.Sprintf("; or, for the %s backend: %s", other.backend, other.why.Hint)
			}
		}
	}
	switch why.Code {
	case schema.ConfigInvalid, schema.ImageUnavailable, schema.ImageBuildFailed:
		if lacking := t.notInstalled(why.Node); lacking != "" {
			why.Hint += fmt.Sprintf("; or install %s on this host, to run in place of the image", lacking)
		}
	}
	if why.Hint == own.Hint {
		return err
	}
	return why
}

func (t *Test) need(anyOf system.Features, refusal schema.Reason) {
	t.System.Needs = append(t.System.Needs, system.Need{AnyOf: anyOf, Refusal: refusal})
}
