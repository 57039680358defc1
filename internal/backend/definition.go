package backend

import (
	"context"

	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/system"
)

// Definition is all that thesis knows of one backend. Package all lists them.
type Definition struct {
	// Name is what --backend takes, and what a bundle records.
	Name string
	// Provides is all that it can do. A system that needs anything else is refused.
	Provides system.Features
	// DefaultFor is the part of Provides that makes it the default. For a system that needs more of it, the default is
	// a later backend, where that can run.
	DefaultFor system.Features
	// Requires is one word for what it needs of the host, by which doctor names its first check.
	Requires string
	// Restriction, if set, names a setting of the host that would keep every service from starting, and its cure.
	// It is asked once that has happened.
	Restriction func() (why, cure string)
	// Check, if set, finds further mistakes in a system, such as a program that is missing. It changes nothing.
	Check func(context.Context, system.System) error
	// Notes, if set, tells of the ways in which this host would make a system's worlds differ from Docker's.
	Notes func(system.System) []string
	// CheckHost, if set, says at once why this host would refuse the system in a world. It changes nothing.
	CheckHost func(context.Context, system.System) error
	// TryImages, if set, tries what only services from images need of the host, and says what it found.
	TryImages func(context.Context) (found string, err error)
	// Open is called in the runner. It resolves the system, and tells note of anything that takes long.
	Open func(ctx context.Context, sys system.System, note func(string)) (Launcher, error)
	// OpenWorld is called in the agent. It makes the world's storage and volumes.
	OpenWorld func(ctx context.Context, spec wire.Spec, hooks Hooks) (Backend, error)
	// Roles are the jobs, besides the agent's, for which it runs thesis again.
	Roles []child.Role
}

// Admit refuses a system that the backend cannot run.
func (d Definition) Admit(ctx context.Context, sys system.System) error {
	if err := sys.Unmet(d.Provides); err != nil || d.Check == nil {
		return err
	}
	return d.Check(ctx, sys)
}

// Self is the Program of a service that is thesis itself, playing the role that its Entrypoint names.
const Self = "/proc/self/exe"

// Subject is the role of the service that a host check starts. It exits at once.
var Subject = child.Role{Name: "thesis-subject", Main: func() {}}
