// Package sidecar runs a part of the agent as a process of its own, which the
// agent calls by net/rpc. A sidecar ends when its agent does.
package sidecar

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"sync"

	"github.com/thesis/thesis/internal/child"
)

// pipes is the connection between the two processes.
type pipes struct {
	io.Reader
	io.WriteCloser
}

// Role returns the role of a sidecar that serves the methods of what start returns.
func Role(name string, start func() any) child.Role {
	return child.Role{Name: name, Main: func() {
		server := rpc.NewServer()
		if err := server.RegisterName(name, start()); err != nil {
			panic(err)
		}
		server.ServeConn(pipes{exitAtEnd{os.Stdin}, os.Stdout})
	}}
}

// exitAtEnd ends the process when the agent is gone, whatever calls are open.
type exitAtEnd struct{ io.Reader }

func (r exitAtEnd) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil {
		os.Exit(0)
	}
	return n, nil
}

// Process is a running sidecar. Its methods are safe for concurrent use.
type Process struct {
	name   string
	cmd    *exec.Cmd
	client *rpc.Client
	stderr bytes.Buffer
	ended  sync.Once
}

// Start runs this program again, as the named sidecar.
func Start(name string) (*Process, error) {
	p := &Process{name: name, cmd: child.Self(context.Background(), name)}
	p.cmd.Env, p.cmd.Stderr = []string{}, &p.stderr
	in, inErr := p.cmd.StdinPipe()
	out, outErr := p.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	p.client = rpc.NewClient(pipes{out, in})
	return p, nil
}

// Call calls a method. If the sidecar has died, the error has its last words.
func (p *Process) Call(method string, args, reply any) error {
	err := p.client.Call(p.name+"."+method, args, reply)
	if _, answered := errors.AsType[rpc.ServerError](err); err == nil || answered {
		return err
	}
	p.Close()
	return fmt.Errorf("%s ended (%s): %w: %.400s", p.name, p.cmd.ProcessState, err, &p.stderr)
}

// Pid is the sidecar's process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Close ends the sidecar.
func (p *Process) Close() {
	p.ended.Do(func() {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
	})
}
