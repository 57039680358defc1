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

func (l *launcher) Start(_ context.Context, spec wire.Spec) (backend.Agent, error) {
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
	// This is the running binary, even if its file has since been replaced.
	a.cmd = &exec.Cmd{
		Path: backend.Self, Args: []string{wire.AgentName}, Env: []string{},
		Stdin: stdin, Stdout: stdout, Stderr: &a.stderr, SysProcAttr: netns.Isolated(),
	}
	if a.wait, err = child.Start(a.cmd); err != nil {
		_, _ = input.Close(), stream.Close()
		return nil, schema.HostUnfit.Reason("making the world's namespaces: %v", err)
	}
	_ = stdin.Close()
	// If the agent cannot read this, its stream shows it.
	_ = json.NewEncoder(input).Encode(spec)
	return a, nil
}

func (a *localAgent) Stop() { _ = a.input.Close() }

func (a *localAgent) Kill() { _ = a.cmd.Process.Kill() }

func (a *localAgent) Wait() error {
	err := a.wait()
	_, _ = a.input.Close(), a.Close()
	return backend.WithStderr(err, &a.stderr)
}
