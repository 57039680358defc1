package embedded

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"

	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/pkg/schema"
)

// localAgent is pid 1 of its world, so the kernel ends the world with it.
type localAgent struct {
	*os.File
	input  *os.File
	cmd    *exec.Cmd
	wait   func() error
	stderr child.Buffer
}

func (l *launcher) Start(ctx context.Context, spec wire.Spec) (backend.Agent, error) {
	spec.Backend, spec.System = backendName, l.sys
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	stream, stdout, err := os.Pipe()
	if err != nil {
		_ = input.Close()
		return nil, err
	}
	defer stdout.Close()
	a := &localAgent{File: stream, input: input, stderr: child.Buffer{Limit: backend.MaxStderr}}
	// The agent outlives ctx, so that it can tear its world down.
	a.cmd = child.Self(context.WithoutCancel(ctx), wire.AgentName)
	a.cmd.Env, a.cmd.SysProcAttr = []string{runnerPath + "=" + os.Getenv("PATH")}, netns.Isolated()
	a.cmd.Stdin, a.cmd.Stdout, a.cmd.Stderr = stdin, stdout, &a.stderr
	if a.wait, err = l.startAgent(a.cmd); err != nil {
		_, _ = input.Close(), stream.Close()
		return nil, schema.HostUnfit.Reason("making the world's namespaces: %v", err)
	}
	_ = stdin.Close()
	// If the agent cannot read this, its stream shows it.
	_ = json.NewEncoder(input).Encode(spec)
	return a, nil
}

// startAgent gives the agent more than one id only for a service from an image.
func (l *launcher) startAgent(cmd *exec.Cmd) (wait func() error, err error) {
	if l.images == nil {
		return child.Start(cmd)
	}
	cmd.Env = append(cmd.Env, idsCure+"="+l.ids.Cure)
	return l.ids.Start(cmd)
}

func (a *localAgent) Stop() { _ = a.input.Close() }

func (a *localAgent) Kill() { _ = a.cmd.Process.Kill() }

func (a *localAgent) Wait() error {
	err := a.wait()
	_, _ = a.input.Close(), a.Close()
	return backend.WithStderr(err, &a.stderr)
}
