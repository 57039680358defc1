package embedded

import (
	"cmp"
	"context"
	"os"
	"syscall"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child/procfs"
)

// process is a pid namespace. The kernel ends all of it when its pid 1 ends.
type process struct {
	procfs.Family
	service    *service
	shim       spawned
	finishLogs func()
	execs      backend.Execs
}

func (p *process) Wait() (backend.Exit, error) {
	exit, err := p.wait()
	if err == nil {
		p.service.complaints.serviceEnded(exit)
	}
	return exit, err
}

func (p *process) wait() (backend.Exit, error) {
	state, err := p.shim.wait()
	p.execs.End()
	p.finishLogs()
	if state == nil {
		return backend.Exit{}, err
	}
	exit := exitOf(state)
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
	return p.shim.Signal(sig)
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
	one := *p.service
	var err error
	if one.account, err = p.service.accountFor(c.User); err != nil {
		return backend.Exit{}, err
	}
	one.WorkingDir, one.Env = cmp.Or(c.Dir, one.WorkingDir), withDefaults(c.Env, one.Env...)
	one.output = &ending{}
	c.Stdout, c.Stderr = one.output.tee(c.Stdout, c.Stderr)
	run := p.execInside
	// The service's own namespace may have no such user. An image's health check expects to see its processes.
	if one.account.root() != p.service.account.root() || c.Apart && !one.FromImage() {
		run = p.execApart
	}
	exit, err := run(ctx, c, &one)
	if err != nil {
		return exit, err
	}
	return exit, one.complaints.ended(exit, one.output)
}

// accountFor returns who a command runs as. Where the service's own user has the files of root, it takes root's place:
// a root from outside could only give them to a user that the service is not.
func (s *service) accountFor(spec string) (as account, err error) {
	switch {
	case spec == "":
		return s.account, nil
	case s.FromImage():
		as, err = imageAccount(s.Service, spec, s.ids, s.view.read)
	default:
		as, err = programAccount(s.Service, spec, s.ids)
	}
	if (as.UID == 0 || as.ForRoot) && !s.account.Real {
		own := s.account
		own.ForRoot, own.Home = s.FromImage(), as.Home
		return own, err
	}
	return as, err
}

// execApart runs a command in a pid namespace of its own, under an init, since pid 1 would be deaf to its own signals.
func (p *process) execApart(ctx context.Context, c backend.Command, one *service) (backend.Exit, error) {
	one.Init, one.stdout = false, c.Stdout
	one.ownsNetwork = one.ownsNetwork && one.account.root() == p.service.account.root()
	shim, err := one.spawn(c.Args[0], c.Args, true, c.Stderr, nil)
	if err != nil {
		return backend.Exit{}, err
	}
	defer p.execs.Add(ctx, shim.Pid)()
	defer context.AfterFunc(ctx, func() { _ = shim.Kill() })()
	exit, err := (&process{service: one, shim: shim, finishLogs: func() {}}).wait()
	return exit, cmp.Or(ctx.Err(), err)
}
