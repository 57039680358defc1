package embedded

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"syscall"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child/procfs"
)

// process is a pid namespace. The kernel ends all of it when its pid 1 ends.
type process struct {
	procfs.Family
	service    *service
	cmd        *exec.Cmd
	finishLogs func()
	execs      backend.Execs
}

func (p *process) Wait() (backend.Exit, error) {
	err := p.cmd.Wait()
	p.execs.End()
	p.finishLogs()
	if p.cmd.ProcessState == nil {
		return backend.Exit{}, err
	}
	exit := exitOf(p.cmd.ProcessState)
	if sig := exit.Status - signalled; p.service.Init && sig > 0 && sig <= lastSignal {
		return backend.Exit{Signal: syscall.Signal(sig)}, nil
	}
	return exit, nil
}

func exitOf(state *os.ProcessState) backend.Exit {
	status := state.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return backend.Exit{Signal: status.Signal()}
	}
	return backend.Exit{Status: status.ExitStatus()}
}

func (p *process) Signal(_ context.Context, sig syscall.Signal) error {
	return p.cmd.Process.Signal(sig)
}

func (p *process) Pause(ctx context.Context) error { return p.execs.Pause(ctx, p.Family) }

func (p *process) Resume(ctx context.Context) error { return p.execs.Resume(ctx, p.Family) }

func (p *process) Stopped(ctx context.Context) (stopped, threads int, err error) {
	return p.execs.Stopped(ctx, p.Family)
}

// Exec tells of a signal that ended the command as Docker does, by a status of 128 plus its number.
func (p *process) Exec(ctx context.Context, c backend.Command) (backend.Exit, error) {
	if err := p.execs.Admit(ctx); err != nil {
		return backend.Exit{}, err
	}
	as, err := p.service.userOf(c)
	if err != nil {
		return backend.Exit{}, err
	}
	// The service's own namespace may have no other user.
	if c.Apart || as != p.service.user {
		return p.execApart(ctx, c, as)
	}
	return p.execInside(ctx, c)
}

// userOf returns who a command runs as. In place of root that is the service's own user, which owns all its files: a
// root from outside could only give them to a user that the service is not.
func (s *service) userOf(c backend.Command) (user, error) {
	as, err := lookupUser(c.User)
	if as.uid == 0 {
		return s.user, err
	}
	return as, err
}

// execApart runs a command in a pid namespace of its own, under an init, since pid 1 would be deaf to its own signals.
func (p *process) execApart(ctx context.Context, c backend.Command, as user) (backend.Exit, error) {
	one := *p.service
	one.user, one.WorkingDir = as, cmp.Or(c.Dir, one.WorkingDir)
	one.Env, one.Init, one.stdout = withDefaults(c.Env, one.Env...), false, c.Stdout
	cmd, err := one.spawn(c.Args[0], c.Args, true, c.Stderr, nil)
	if err != nil {
		return backend.Exit{}, err
	}
	defer p.execs.Add(ctx, cmd.Process.Pid)()
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(os.Kill) })()
	exit, err := (&process{service: &one, cmd: cmd, finishLogs: func() {}}).Wait()
	return exit, cmp.Or(ctx.Err(), err)
}
