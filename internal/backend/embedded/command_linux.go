package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child/procfs"
)

// killWait is how long Exec waits for a killed command to be reaped, which cannot happen during a pause.
const killWait = 200 * time.Millisecond

// execInside runs a command in the service's namespaces, under a joiner that stays while any of its descendants does.
// So they are all among the Execs, and none among the Pids.
func (p *process) execInside(ctx context.Context, c backend.Command, s *service) (backend.Exit, error) {
	stdout, err := newRelay(c.Stdout)
	if err != nil {
		return backend.Exit{}, err
	}
	defer stdout.finish()
	stderr := stdout
	if c.Stderr != c.Stdout {
		if stderr, err = newRelay(c.Stderr); err != nil {
			return backend.Exit{}, err
		}
		defer stderr.finish()
	}
	status, report, err := os.Pipe()
	if err != nil {
		return backend.Exit{}, err
	}
	defer status.Close()
	defer report.Close()
	spaces, err := p.namespaces("user", "mnt", "pid", "ipc", "uts")
	for _, ns := range spaces {
		defer ns.Close()
	}
	if err != nil {
		return backend.Exit{}, err
	}
	joiner := newShim(joinerName, stdout.input, stderr.input, nil, report, spaces[0], spaces[1])
	joiner.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	l := s.launch(c.Args[0], c.Args)
	l.Joined = true
	if s.showsAsRoot(c.Args) {
		joiner.Args = append(joiner.Args, nestArgument)
		l.Nested, l.Account = &s.account.user, account{}
	}
	for i, limit := range l.Ulimits {
		// The joiner forks before its limits could be raised.
		l.Ulimits[i] = lowered(limit)
	}
	_, err = l.send(joiner, func() (*os.Process, error) {
		err := startIn(joiner, append(spaces[2:], s.ns))
		return joiner.Process, err
	}, nil)
	_ = report.Close()
	if err != nil {
		return backend.Exit{}, err
	}
	return p.await(ctx, joiner, status)
}

// await returns how the command of a joiner ended.
func (p *process) await(ctx context.Context, joiner *exec.Cmd, status *os.File) (backend.Exit, error) {
	gone := make(chan struct{})
	var lost error
	// The kernel holds back the service's exit until the joiner is reaped, so this waits for nothing else.
	go func() { lost = joiner.Wait(); close(gone) }()
	remove := p.execs.Add(ctx, joiner.Process.Pid)
	go func() { <-gone; remove() }()
	defer context.AfterFunc(ctx, func() { _ = status.SetReadDeadline(time.Now()) })()
	var told [1]byte
	n, _ := status.Read(told[:])
	if ctx.Err() != nil {
		go killDescendants(joiner.Process.Pid, gone)
		select {
		case <-gone:
		case <-time.After(killWait):
		}
		return backend.Exit{Signal: unix.SIGKILL}, ctx.Err()
	}
	if n > 0 {
		return backend.Exit{Status: int(told[0])}, nil
	}
	<-gone
	if joiner.ProcessState != nil && exitOf(joiner.ProcessState).Signal == unix.SIGKILL {
		return backend.Exit{Signal: unix.SIGKILL}, nil
	}
	return backend.Exit{}, errors.Join(errors.New("the command was lost sight of"), lost)
}

// killDescendants spares the joiner, which reaps them. It goes on until that is gone, since they may fork meanwhile.
func killDescendants(joiner int, gone <-chan struct{}) {
	for {
		pids, _ := procfs.Tree(joiner)
		for _, pid := range pids[min(1, len(pids)):] {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
		select {
		case <-gone:
			return
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// namespaces opens those of the program. The caller closes what it returns, even with an error.
func (p *process) namespaces(kinds ...string) (spaces []*os.File, err error) {
	for _, kind := range kinds {
		ns, err := os.Open(fmt.Sprintf("/proc/%d/ns/%s", p.shim.Pid, kind))
		if err != nil {
			return spaces, err
		}
		spaces = append(spaces, ns)
	}
	// The pid may have become another's.
	return spaces, p.shim.Signal(unix.Signal(0))
}

func startIn(cmd *exec.Cmd, spaces []*os.File) error {
	return onSpareThread(func() error {
		for _, ns := range spaces {
			if err := unix.Setns(int(ns.Fd()), 0); err != nil {
				return err
			}
		}
		return cmd.Start()
	})
}

// onSpareThread calls fn on a thread that ends with it.
func onSpareThread(fn func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			done <- fn()
			return
		}
		// The main thread cannot end, and is what /proc/self describes. While it is held, another is taken.
		defer runtime.UnlockOSThread()
		done <- onSpareThread(fn)
	}()
	return <-done
}

// relay is a pipe to a writer, which can be finished while processes still hold its input.
type relay struct {
	input, output *os.File
	to            io.Writer
	copied        chan struct{}
}

func newRelay(to io.Writer) (*relay, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r := &relay{input: input, output: output, to: cmp.Or(to, io.Discard), copied: make(chan struct{})}
	go func() {
		defer close(r.copied)
		if _, err := io.Copy(r.to, output); !errors.Is(err, os.ErrDeadlineExceeded) {
			r.to = io.Discard
			_, _ = io.Copy(r.to, output)
		}
	}()
	return r, nil
}

// finish passes on all that has been written. What comes later is dropped, so that its writer is not held up.
func (r *relay) finish() {
	_ = r.output.SetReadDeadline(time.Now())
	<-r.copied
	_ = r.output.SetReadDeadline(time.Time{})
	unread, _ := unix.IoctlGetUint32(int(r.input.Fd()), unix.TIOCINQ)
	_ = r.input.Close()
	_, _ = io.CopyN(r.to, r.output, int64(unread))
	go func() {
		defer r.output.Close()
		_, _ = io.Copy(io.Discard, r.output)
	}()
}
