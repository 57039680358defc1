package docker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/engine"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/world/backend"
	"github.com/thesis/thesis/internal/world/procfs"
)

type service struct {
	system.Service
	backend   *Backend
	container string
	log       io.Writer
	ns        *os.File
}

func (s *service) Netns() *os.File { return s.ns }

func (s *service) Start(ctx context.Context) (backend.Process, error) {
	e := s.backend.engine
	output, err := e.Attach(ctx, s.container, false)
	if err != nil {
		return nil, err
	}
	var about container.InspectResponse
	if err = e.Start(ctx, s.container); err == nil {
		about, err = e.Inspect(ctx, s.container)
	}
	if err != nil {
		output.Drop()
		return nil, err
	}
	p := &process{service: s, copied: make(chan error, 1)}
	if pid := about.State.Pid; pid > 0 {
		p.program, _ = os.FindProcess(pid)
	}
	go func() { p.copied <- output.Copy(s.backend.life, s.log, s.log) }()
	return p, nil
}

// process is one run of a container. It is signalled and paused by pid, which
// is quicker than through the engine, and exactly what the embedded backend does.
type process struct {
	service *service
	// program is nil if it had ended before its pid could be asked for.
	program *os.Process
	copied  chan error
}

func (p *process) Signal(_ context.Context, sig syscall.Signal) error {
	if p.program == nil {
		return os.ErrProcessDone
	}
	return p.program.Signal(sig)
}

// family fails once the program has ended, since any process of the host may get its pid.
func (p *process) family(ctx context.Context) (procfs.Family, error) {
	if err := p.Signal(ctx, 0); err != nil {
		return 0, err
	}
	return procfs.Family(p.program.Pid), nil
}

func (p *process) Pause(ctx context.Context) error {
	family, err := p.family(ctx)
	if err != nil {
		return err
	}
	return family.Pause(ctx)
}

func (p *process) Resume(ctx context.Context) error {
	family, err := p.family(ctx)
	if err != nil {
		return err
	}
	return family.Resume(ctx)
}

func (p *process) Stopped(ctx context.Context) (stopped, threads int, err error) {
	family, err := p.family(ctx)
	if err != nil {
		return 0, 0, err
	}
	return family.Stopped(ctx)
}

func (p *process) Wait() (backend.Exit, error) {
	ctx, e, name := p.service.backend.life, p.service.backend.engine, p.service.container
	status, err := e.Await(ctx, name, container.WaitConditionNotRunning)()
	if err = errors.Join(err, <-p.copied); err != nil {
		return backend.Exit{}, err
	}
	// An engine that shuts down stops every container, which is no crash of the system's.
	if err := e.Alive(ctx); err != nil {
		return backend.Exit{}, err
	}
	exit := p.decode(status)
	if status != 0 && exit.Signal == 0 {
		// The host may have killed a child, whose parent then gave up.
		if about, err := e.Inspect(ctx, name); err == nil && about.State.OOMKilled {
			return backend.Exit{Signal: syscall.SIGKILL}, nil
		}
	}
	return exit, nil
}

// decode reads the engine's status, which is 128+n both for signal n and for an
// exit with that status. Linux 6.15 and later can say which; an init cannot.
func (p *process) decode(status int) backend.Exit {
	const signalled, signals = 128, 64
	if status <= signalled || status > signalled+signals || !p.service.Init && p.exited() {
		return backend.Exit{Status: status}
	}
	return backend.Exit{Signal: syscall.Signal(status - signalled)}
}

// exited reports whether the kernel says that the program ended without a signal.
func (p *process) exited() (yes bool) {
	if p.program != nil {
		_ = p.program.WithHandle(func(pidfd uintptr) {
			info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
			yes = unix.IoctlPidfdInfo(int(pidfd), &info) == nil &&
				info.Mask&unix.PIDFD_INFO_EXIT != 0 && syscall.WaitStatus(info.Exit_code).Exited()
		})
	}
	return yes
}

func (p *process) Exec(ctx context.Context, command []string) (int, []byte, error) {
	e := p.service.backend.engine
	made, err := engine.Ask(ctx, e, "running "+command[0], func(ctx context.Context, api *client.Client) (container.ExecCreateResponse, error) {
		return api.ContainerExecCreate(ctx, p.service.container, container.ExecOptions{Cmd: command, AttachStdout: true, AttachStderr: true})
	})
	if err != nil {
		return 0, nil, err
	}
	var output bytes.Buffer
	stream, err := e.StartExec(context.WithoutCancel(ctx), made.ID)
	if err == nil {
		err = stream.Copy(ctx, &output, &output)
	}
	status, failed := p.finish(ctx, made.ID)
	if err = errors.Join(err, failed); err != nil {
		return 0, output.Bytes(), fmt.Errorf("running %s: %w", command[0], err)
	}
	return status, output.Bytes(), nil
}

// finish waits for a command's status. Once ctx has ended it kills the command, which the engine cannot do.
func (p *process) finish(ctx context.Context, id string) (int, error) {
	b := p.service.backend
	for {
		about, err := engine.Ask(b.life, b.engine, "reading its status", func(ctx context.Context, api *client.Client) (container.ExecInspect, error) {
			return api.ContainerExecInspect(ctx, id)
		})
		switch {
		case err != nil:
			return 0, err
		case !about.Running:
			return about.ExitCode, ctx.Err()
		case ctx.Err() != nil && about.Pid > 0:
			_ = procfs.Family(about.Pid).Broadcast(syscall.SIGKILL)
			return 0, ctx.Err()
		}
		time.Sleep(2 * time.Millisecond)
	}
}
