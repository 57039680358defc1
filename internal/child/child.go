// Package child runs programs that must not outlive thesis.
package child

import (
	"bytes"
	"os/exec"
	"runtime"
	"time"
)

// Start starts cmd, and returns a function that waits for it. Linux ties a
// child's death signal to the thread that started it, so that thread is kept
// until the child ends.
func Start(cmd *exec.Cmd) (wait func() error, err error) {
	started, ended := make(chan error), make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			ended <- cmd.Wait()
		}
	}()
	return func() error { return <-ended }, <-started
}

// Run runs a command made by exec.CommandContext, and then ends what is left of its process group.
// A program of the user's, which may start anything, needs RunTree.
func Run(cmd *exec.Cmd) error {
	cmd.WaitDelay = time.Second
	end := tie(cmd)
	wait, err := Start(cmd)
	if err != nil {
		return err
	}
	defer end()
	return wait()
}

// Buffer keeps the first Limit bytes that are written to it.
type Buffer struct {
	Limit   int
	kept    bytes.Buffer
	written int
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.kept.Write(p[:min(len(p), b.Limit-b.kept.Len())])
	b.written += len(p)
	return len(p), nil
}

// Bytes returns what was kept.
func (b *Buffer) Bytes() []byte { return b.kept.Bytes() }

// Overflowed reports whether more was written than was kept.
func (b *Buffer) Overflowed() bool { return b.written > b.Limit }
