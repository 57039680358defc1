package embedded

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/thesis/thesis/internal/world/backend"
	"github.com/thesis/thesis/internal/world/procfs"
)

// process is a pid namespace. The kernel ends all of it when its pid 1 ends.
type process struct {
	service *service
	cmd     *exec.Cmd
}

func (p *process) Wait() (backend.Exit, error) {
	err := p.cmd.Wait()
	if p.cmd.ProcessState == nil {
		return backend.Exit{}, err
	}
	status := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return backend.Exit{Signal: status.Signal()}, nil
	}
	return backend.Exit{Status: status.ExitStatus()}, nil
}

func (p *process) Signal(_ context.Context, sig syscall.Signal) error {
	return p.cmd.Process.Signal(sig)
}

// Pause signals until all are stopped, since a process may fork meanwhile.
func (p *process) Pause(ctx context.Context) error {
	for ; ctx.Err() == nil; time.Sleep(200 * time.Microsecond) {
		if err := p.signalAll(syscall.SIGSTOP); err != nil {
			return err
		}
		if stopped, threads, err := p.Stopped(ctx); err != nil || stopped == threads {
			return err
		}
	}
	return ctx.Err()
}

func (p *process) Resume(context.Context) error { return p.signalAll(syscall.SIGCONT) }

func (p *process) signalAll(sig syscall.Signal) error {
	pids, err := procfs.Tree(p.cmd.Process.Pid)
	for _, pid := range pids {
		if failed := syscall.Kill(pid, sig); !errors.Is(failed, syscall.ESRCH) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

func (p *process) Stopped(context.Context) (stopped, threads int, err error) {
	pids, err := procfs.Tree(p.cmd.Process.Pid)
	for _, pid := range pids {
		states := procfs.ThreadStates(pid)
		threads += len(states)
		for _, state := range states {
			// Stopped, traced or dead. A thread in a disk wait takes the signal before it runs again.
			if bytes.IndexByte([]byte("TtZXD"), state) >= 0 {
				stopped++
			}
		}
	}
	return stopped, threads, err
}

// Exec runs in a pid namespace of its own, so it does not see the service's processes.
func (p *process) Exec(ctx context.Context, command []string) (int, []byte, error) {
	var output bytes.Buffer
	cmd, err := p.service.spawn(command, &output)
	if err != nil {
		return 0, nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(os.Kill) })()
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode(), output.Bytes(), ctx.Err()
}
