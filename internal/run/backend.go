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
	if name == "" {
		t.backend, t.passedOver = defaultBackend(ctx, all.Backends, t.System)
	} else if t.backend, err = all.Lookup(name); err != nil {
		return err
	}
	t.Backend = t.backend.Name
	if t.System.Storage, err = system.AskedStorage(); err != nil {
		return err
	}
	return t.backend.Admit(t.System)
}

// defaultBackend returns the first backend that can run the system on this host, and why not those before it.
// The last that meets the system's needs is taken untried, so that its own failure is what the user reads.
func defaultBackend(
	ctx context.Context, table []backend.Definition, sys system.System,
) (_ backend.Definition, passedOver []string) {
	lacksProgram := slices.ContainsFunc(sys.Services, func(svc system.Service) bool { return svc.Program == "" })
	left := slices.DeleteFunc(slices.Clone(table), func(b backend.Definition) bool {
		return lacksProgram && b.Provides&system.Images == 0
	})
	meetsNeeds := func(b backend.Definition) bool { return sys.Unmet(b.Provides) == nil }
	for ; slices.ContainsFunc(left[1:], meetsNeeds); left = left[1:] {
		err := tryBackend(ctx, left[0], sys)
		if err == nil {
			break
		}
		why := schema.ReasonOf(err, schema.HostUnfit)
		passedOver = append(passedOver,
			fmt.Sprintf("the %s backend cannot be used: %s (try: %s)", left[0].Name, why.Message, why.Hint))
	}
	return left[0], passedOver
}

func tryBackend(ctx context.Context, b backend.Definition, sys system.System) error {
	if err := sys.Unmet(b.Provides); err != nil {
		return err
	}
	l, err := b.Open(ctx, system.System{}, func(string) {})
	if err != nil {
		return err
	}
	defer l.Close()
	return doctor.CheckHost(ctx, l)
}

func (t *Test) need(anyOf system.Features, refusal schema.Reason) {
	t.System.Needs = append(t.System.Needs, system.Need{AnyOf: anyOf, Refusal: refusal})
}
