package child

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/thesis/thesis/internal/stall"
)

const (
	// outputGrace is how long a program's children may go on writing its output after it has ended.
	outputGrace = time.Second
	// reaperGrace is how long the reaper has to end a tree whose context has ended.
	reaperGrace = 10 * time.Second
)

// RunTree runs a command made by exec.CommandContext. Every process that descends from it ends when it
// does, when its context does, or when this process does, however that comes about. The exit code is -1
// if the command did not start, or was ended by a signal. The program must play Reaper.
func RunTree(cmd *exec.Cmd) (exitCode int, err error) {
	// The reaper ends the tree when our end of this closes, which even SIGKILL brings about.
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		return -1, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "reaper"), os.NewFile(uintptr(fds[1]), "parent")
	defer ours.Close()
	path, reaper := cmd.Path, Self(context.Background(), Reaper.Name)
	cmd.Env, cmd.Args = cmd.Environ(), append([]string{Reaper.Name, cmd.Dir, path}, cmd.Args...)
	cmd.Path, cmd.Dir, cmd.ExtraFiles, cmd.Cancel = reaper.Path, "", []*os.File{theirs}, ours.Close
	// A group of its own keeps it out of reach of the terminal, and of whoever kills ours.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, reaperGrace

	var out output
	if err = out.take(cmd); err == nil {
		err = cmd.Start()
	}
	closeAll(append(out.theirs, theirs))
	defer out.close()
	if err != nil {
		return -1, err
	}
	var end ending
	unreported := json.NewDecoder(ours).Decode(&end)
	if unreported == nil {
		out.await()
	}
	_ = ours.Close()
	failure := cmd.Wait()
	out.await()
	if unreported != nil {
		return -1, cmp.Or(failure, fmt.Errorf("%s did not say how it ended: %w", Reaper.Name, unreported))
	}
	return end.result(path)
}

// ending is what the reaper reports: why the program did not start, or else how it ended.
type ending struct {
	Errno  syscall.Errno
	Status syscall.WaitStatus
}

// result has the words of os/exec.
func (e ending) result(path string) (exitCode int, err error) {
	switch s := e.Status; {
	case e.Errno != 0:
		return -1, &os.PathError{Op: "fork/exec", Path: path, Err: e.Errno}
	case s.CoreDump():
		return -1, fmt.Errorf("signal: %v (core dumped)", s.Signal())
	case s.Signaled():
		return -1, fmt.Errorf("signal: %v", s.Signal())
	case s.ExitStatus() != 0:
		return s.ExitStatus(), fmt.Errorf("exit status %d", s.ExitStatus())
	}
	return 0, nil
}

// output copies a command's stdout and stderr. Those of os/exec can be awaited only after its process.
type output struct {
	ours, theirs []*os.File
	copying      sync.WaitGroup
}

func (o *output) take(cmd *exec.Cmd) (err error) {
	shared := cmd.Stdout == cmd.Stderr
	if cmd.Stdout, err = o.pipeTo(cmd.Stdout); err != nil || shared {
		cmd.Stderr = cmd.Stdout
		return err
	}
	cmd.Stderr, err = o.pipeTo(cmd.Stderr)
	return err
}

func (o *output) pipeTo(to io.Writer) (io.Writer, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o.ours, o.theirs = append(o.ours, ours), append(o.theirs, theirs)
	o.copying.Go(func() { _, _ = io.Copy(cmp.Or(to, io.Discard), ours) })
	return theirs, nil
}

// await returns when no process holds the output any more, or after outputGrace.
func (o *output) await() {
	grace, copied := stall.WithTimeout(context.Background(), outputGrace, nil)
	defer copied()
	go func() {
		o.copying.Wait()
		copied()
	}()
	<-grace.Done()
}

func (o *output) close() {
	closeAll(o.ours)
	o.copying.Wait()
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}
