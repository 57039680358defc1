// Package part is the contract of what works inside a world besides its services and its faults: the clients, the
// drivers, the probes of promises, the collector of assertions. A part records what it sees, and judges nothing.
package part

import (
	"context"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/agent/fabric"
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/pkg/schema"
)

// New returns a world's part, or nil if the world has no use for it. It is called before anything is made, and may
// change the system and the hooks.
type New func(spec *wire.Spec, hooks *backend.Hooks, rec *wire.Recorder) (Part, error)

// World is what has been made when the parts are attached.
type World struct {
	Backend backend.Backend
	Cluster *cluster.Cluster
	Fabric  *fabric.Switch
	// Facilities are those that the world's faults, or its watch, need.
	Facilities *fault.Facilities
	// Abort ends the world early, for a schema.Reason.
	Abort func(error)
	// StopFaults heals the faults in effect, on behalf of a service, and lets none begin until d after it returns.
	StopFaults func(ctx context.Context, service string, d time.Duration) error
}

// Part is called in the order of its methods. A world that is cut short goes straight to Close.
type Part interface {
	// Attach is called when the services are made, and none is started.
	Attach(context.Context, World) error
	// AwaitReady is called when the services have booted. Its context ends with timeouts.boot.
	AwaitReady(context.Context) error
	// Run works from the start of the load until stop ends, and returns when what it had begun has ended too.
	// If ctx ends, that is cut short.
	Run(ctx, stop context.Context)
	Gate
	// AwaitServing is called after the last heal, once the health checks pass. It returns nil when the system
	// serves again or, when its context ends, what does not.
	AwaitServing(context.Context) *Unserved
	// MayStop holds the load open after recovery, as a Gate does a window.
	MayStop() bool
	// Finish is called in the final phase, when every Run has returned. The parts finish side by side.
	Finish(context.Context) error
	// Close is called before the services are ended, and Collect after. Both are called even if Attach was not.
	Close()
	Collect() error
}

// Gate holds the faults back until enough has been seen, but for no longer than timeouts.window. The runner
// judges for itself whether that was so.
type Gate interface {
	// MayInject reports whether a fault may begin.
	MayInject() bool
	// Starting reports that the part has yet to reach the system, as a suite that is being compiled. Until it has,
	// or for timeouts.recover, a window's own patience does not run.
	Starting() bool
	// MayHeal reports whether the window of a fault may end.
	MayHeal(number int) bool
}

// Asker is a Part that can put any probe's question, once it is attached.
type Asker interface {
	Ask(context.Context, schema.Probe) (answer string, err error)
}

// Unserved says which services do not serve, and why the first does not.
type Unserved struct {
	Nodes []string
	Why   string
	// Reason, if set, stands in place of the event that says so, on which an oracle could FAIL the world.
	Reason error
	// Doubt, if set, says that the first may be right not to serve, as long as it stays up, and how to settle that.
	Doubt string
}

// Idle is a Part that does nothing, for others to embed.
type Idle struct{}

// Attach implements Part.
func (Idle) Attach(context.Context, World) error { return nil }

// AwaitReady implements Part.
func (Idle) AwaitReady(context.Context) error { return nil }

// Run implements Part.
func (Idle) Run(_, _ context.Context) {}

// MayInject implements Part.
func (Idle) MayInject() bool { return true }

// Starting implements Part.
func (Idle) Starting() bool { return false }

// MayHeal implements Part.
func (Idle) MayHeal(int) bool { return true }

// AwaitServing implements Part.
func (Idle) AwaitServing(context.Context) *Unserved { return nil }

// MayStop implements Part.
func (Idle) MayStop() bool { return true }

// Finish implements Part.
func (Idle) Finish(context.Context) error { return nil }

// Close implements Part.
func (Idle) Close() {}

// Collect implements Part.
func (Idle) Collect() error { return nil }
