package procfs

import (
	"bytes"
	"context"
	"errors"
	"syscall"
	"time"
)

// Family is the process with this pid and all its descendants.
type Family int

// Pause signals until all are stopped, since a process may fork meanwhile.
func (f Family) Pause(ctx context.Context) error {
	for ; ctx.Err() == nil; time.Sleep(200 * time.Microsecond) {
		if err := f.Broadcast(syscall.SIGSTOP); err != nil {
			return err
		}
		if stopped, threads, err := f.Stopped(ctx); err != nil || stopped == threads {
			return err
		}
	}
	return ctx.Err()
}

// Resume undoes Pause.
func (f Family) Resume(context.Context) error { return f.Broadcast(syscall.SIGCONT) }

// Pids lists the processes.
func (f Family) Pids() ([]int, error) { return Tree(int(f)) }

// Broadcast signals each of the processes.
func (f Family) Broadcast(sig syscall.Signal) error {
	pids, err := Tree(int(f))
	for _, pid := range pids {
		if failed := syscall.Kill(pid, sig); !errors.Is(failed, syscall.ESRCH) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

// Stopped measures how many threads there are, and how many of them cannot run.
func (f Family) Stopped(context.Context) (stopped, threads int, err error) {
	pids, err := Tree(int(f))
	for _, pid := range pids {
		states := ThreadStates(pid)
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
