package launch

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"

	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

func canEmbed() error { return nil }

// localAgent is pid 1 of its world, so the kernel ends the world with it.
type localAgent struct {
	*os.File
	input     *os.File
	cmd       *exec.Cmd
	wait      func() error
	complaint child.Buffer
}

func (e *embedded) Start(_ context.Context, spec wire.Spec) (Agent, error) {
	spec.Backend, spec.System = system.Embedded, e.sys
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
	a := &localAgent{File: stream, input: input, complaint: child.Buffer{Limit: maxComplaint}}
	// This is the running binary, even if its file has since been replaced.
	a.cmd = &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{wire.AgentName}, Env: []string{},
		Stdin: stdin, Stdout: stdout, Stderr: &a.complaint, SysProcAttr: netns.Isolated(),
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
	return withComplaint(err, &a.complaint)
}
