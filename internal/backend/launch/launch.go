// Package launch is the runner's side of a backend: it resolves the system's
// programs or images once, and starts an agent for each world.
package launch

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/pkg/schema"
)

// Backend is one way to run a system.
type Backend struct {
	// Check refuses a system that the backend cannot run anywhere. It changes nothing.
	Check func(system.System) error
	// Open resolves the system, and tells note of anything that takes long.
	Open func(ctx context.Context, sys system.System, note func(string)) (Launcher, error)
}

var backends = map[string]Backend{
	system.Embedded: {checkEmbedded, openEmbedded},
	system.Docker:   {checkDocker, openDocker},
}

// maxComplaint bounds what is kept of an agent's stderr.
const maxComplaint = 8 << 10

// Launcher starts the agents of one run. It is safe for concurrent use.
type Launcher interface {
	// System says what is being tested.
	System() schema.System
	// Unchanged returns an error if that has stopped being true.
	Unchanged() error
	// Start starts an agent, and sends it spec with the backend and the resolved system filled in.
	Start(ctx context.Context, spec wire.Spec) (Agent, error)
	Close() error
}

// Agent is a world's process, seen from the runner. If the runner dies, so does its world.
type Agent interface {
	// Read gives the agent's stream.
	io.Reader
	// Stop asks it to tear its world down and end its stream. Kill does not ask.
	Stop()
	Kill()
	// Wait, once the stream is read, returns when nothing of the world is left.
	// Its error holds what the agent said on failing.
	Wait() error
}

// Choose returns the named backend, or the default for a system.
func Choose(ctx context.Context, name string, sys system.System) (string, Backend, error) {
	if name == "" {
		name, b := byDefault(ctx, sys)
		return name, b, b.Check(sys)
	}
	b, ok := backends[name]
	if !ok {
		return name, b, schema.ConfigInvalid.Reason("--backend: unknown backend %q%s", name, suggest.For(name, slices.Sorted(maps.Keys(backends))))
	}
	return name, b, b.Check(sys)
}

// withComplaint adds to an agent's failure what it said on stderr.
func withComplaint(err error, stderr *child.Buffer) error {
	if complaint := bytes.TrimSpace(stderr.Bytes()); err != nil && len(complaint) > 0 {
		return fmt.Errorf("%w: %s", err, complaint)
	}
	return err
}
