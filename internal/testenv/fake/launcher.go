package fake

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Launcher is a backend.Launcher on a host that passes every check.
type Launcher struct {
	// World is what the agent of each world does. When it returns nil, the stream
	// gets its trailer. With an error, the agent dies of that.
	World func(*Agent) error
	// OpenTakes is how long the system takes to resolve.
	OpenTakes              time.Duration
	StartError, CloseError error
	// Changed says that the system is no longer the one that was resolved.
	Changed atomic.Bool
}

// Definition returns the backend that opens the launcher.
func (l *Launcher) Definition() backend.Definition {
	open := func(context.Context, system.System, func(string)) (backend.Launcher, error) {
		time.Sleep(l.OpenTakes)
		return l, nil
	}
	return backend.Definition{Name: l.System().Backend, Open: open}
}

// System implements backend.Launcher.
func (*Launcher) System() schema.System { return schema.System{Backend: "fake"} }

// Unchanged implements backend.Launcher.
func (l *Launcher) Unchanged() error {
	if l.Changed.Load() {
		return schema.SystemChanged.Reason("the system changed")
	}
	return nil
}

// Close implements backend.Launcher.
func (l *Launcher) Close() error { return l.CloseError }

// Start implements backend.Launcher.
func (l *Launcher) Start(_ context.Context, spec wire.Spec) (backend.Agent, error) {
	isWorld := spec.Name != ""
	if isWorld && l.StartError != nil {
		return nil, l.StartError
	}
	stream, out := io.Pipe()
	a := &Agent{Spec: spec, Reader: stream, Out: out, exit: make(chan error, 1)}
	a.killed, a.kill = context.WithCancel(context.Background())
	a.stopped, a.stop = context.WithCancel(a.killed)
	a.Recorder = wire.NewRecorder(out, unobserved{})
	go func() {
		var err error
		if !isWorld {
			_, err = io.WriteString(out, "{}")
		} else if err = l.World(a); err == nil {
			err = a.Close()
		} else {
			_ = a.Flush()
		}
		a.exit <- errors.Join(err, out.Close())
	}()
	return a, nil
}

// Agent is a backend.Agent, and to Launcher.World it is the agent's own side too.
type Agent struct {
	Spec wire.Spec
	io.Reader
	*wire.Recorder
	// Out is the stream, without the recorder's framing.
	Out io.Writer

	stopped, killed context.Context
	stop, kill      context.CancelFunc
	exit            chan error
}

// Work reports whether d passed before the agent was told to stop.
func (a *Agent) Work(d time.Duration) bool { return cluster.Sleep(a.stopped, d) }

// Hang returns only when the agent is killed.
func (a *Agent) Hang() error {
	<-a.killed.Done()
	return errors.New("signal: killed")
}

// Stop implements backend.Agent.
func (a *Agent) Stop() { a.stop() }

// Kill implements backend.Agent.
func (a *Agent) Kill() { a.kill() }

// Wait implements backend.Agent.
func (a *Agent) Wait() error { return <-a.exit }

type unobserved struct{}

func (unobserved) Record(oracle.Record) {}
func (unobserved) Event(oracle.Event)   {}
