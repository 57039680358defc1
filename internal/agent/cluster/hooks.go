package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// The hooks' keys in Compose.
const postStart, preStop = "post_start", "pre_stop"

type executor func(context.Context, backend.Command) (backend.Exit, error)

// runHooks runs some hooks in turn, up to the first that fails. Their output is no part of the service's log, where an
// oracle would blame the system for it.
func (m *Member) runHooks(ctx context.Context, key string, hooks []system.Hook, exec executor) error {
	for i, h := range hooks {
		output := &tail{}
		exit, err := exec(ctx, backend.Command{
			Args: h.Command, Env: h.Env, User: h.User, Dir: h.WorkingDir, Stdout: output, Stderr: output,
		})
		switch {
		case err == nil && exit == backend.Exit{}:
			continue
		case ctx.Err() != nil:
			err = errors.New("did not end in time")
		case err == nil:
			err = errors.New(Describe(exit))
		default:
			err = fmt.Errorf("failed: %w", err)
		}
		if printed := strings.TrimSpace(output.String()); printed != "" {
			err = fmt.Errorf("%w: %s", err, text.Clip(printed, 400))
		}
		return fmt.Errorf("%s hook %d of %s %w", key, i+1, m.Spec.Name, err)
	}
	return nil
}

// bootHooks runs post_start for the boot, which cannot go on without it. If the service exits under a hook and its
// policy starts it again, so are the hooks.
func (m *Member) bootHooks(ctx context.Context) error {
	for {
		err := m.runHooks(ctx, postStart, m.Spec.Lifecycle.PostStart, m.Exec)
		if err == nil {
			return nil
		}
		settled := func() error {
			if m.Process() == nil && !m.finished.Load() {
				return ErrDown
			}
			return nil
		}
		if !errors.Is(err, ErrDown) || Until(ctx, settled) != nil || m.finished.Load() {
			return schema.WorldNotReady.Reason("%v", err).
				Try("mend the hook; if it is slow, raise timeouts.boot; if it needs root, see docs/image-users.md")
		}
	}
}

// rerunHooks runs post_start after a fault. It holds up no other fault, since a hook may wait for a service that one
// of those keeps down. As under Compose, a hook that fails leaves the service running.
func (m *Member) rerunHooks(ctx context.Context, in *instance) {
	err := m.runHooks(ctx, postStart, m.Spec.Lifecycle.PostStart,
		func(ctx context.Context, c backend.Command) (backend.Exit, error) { return m.execIn(ctx, in, c) })
	if err != nil && !errors.Is(err, ErrDown) {
		m.recordHookFailure(postStart, err)
	}
	in.hooking.Store(false)
}

// stopHooks runs pre_stop, which may itself end the service. One that fails does not keep the service from its stop.
func (m *Member) stopHooks(ctx context.Context, in *instance) error {
	err := m.runHooks(ctx, preStop, m.Spec.Lifecycle.PreStop,
		func(ctx context.Context, c backend.Command) (backend.Exit, error) {
			exit, err := in.process.Exec(ctx, c)
			if (err != nil || WasKilled(exit)) && !in.runsFor(exitNewsWait) {
				err = ErrDown
			}
			return exit, err
		})
	switch {
	case err == nil, errors.Is(err, ErrDown):
	case ctx.Err() != nil:
		return err
	default:
		m.recordHookFailure(preStop, err)
	}
	return nil
}

func (m *Member) recordHookFailure(key string, err error) {
	if !m.cluster.closing.Load() {
		m.cluster.rec.Event(oracle.Event{
			Type: schema.EventHookFailed, Service: m.Spec.Name, Kind: key, Message: err.Error(),
		})
	}
}

// AwaitHooks returns nil once no post_start hook of the member is under way.
func (m *Member) AwaitHooks(ctx context.Context) error {
	return Until(ctx, func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.running != nil && m.running.hooking.Load() {
			return fmt.Errorf("a post_start hook of %s has not ended", m.Spec.Name)
		}
		return nil
	})
}
