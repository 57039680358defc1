package child

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child/procfs"
)

// Reaper is the parent of a program that RunTree runs, and becomes that of each orphan among its
// descendants. Its arguments are the program's folder, its path and its own arguments.
var Reaper = Role{Name: "thesis-reaper", Main: func() {
	const parentFD = 3
	syscall.CloseOnExec(parentFD)
	parent := os.NewFile(parentFD, "parent")
	ended, over := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	signal.Notify(over, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go func() {
		_, _ = io.Copy(io.Discard, parent)
		over <- syscall.SIGHUP
	}()
	report := func(e ending) { _ = json.NewEncoder(parent).Encode(e) }

	program, err := startProgram(os.Args[1], os.Args[2], os.Args[3:])
	if errno, failed := errors.AsType[syscall.Errno](err); failed {
		report(ending{Errno: errno})
		return
	}
	closeAll([]*os.File{os.Stdin, os.Stdout, os.Stderr})
	running := true
	reaped := func(pid int, status syscall.WaitStatus) {
		if running && pid == program {
			running = false
			report(ending{Status: status})
		}
	}
	for reapEnded(reaped) {
		select {
		case <-ended:
		case <-over:
			if running {
				// Its group goes at one stroke, so that nothing in it acts on the end of another.
				_ = syscall.Kill(-program, syscall.SIGKILL)
			}
			for reapEnded(reaped) && killChildren() {
				<-ended
			}
			return
		}
	}
}}

func startProgram(dir, path string, args []string) (pid int, err error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	runtime.LockOSThread() // for the death signal, as in Start
	return syscall.ForkExec(path, args, &syscall.ProcAttr{
		Dir: dir, Env: os.Environ(), Files: []uintptr{0, 1, 2},
		Sys: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	})
}

// reapEnded collects the children that have ended, and reports whether any others are left.
func reapEnded(reaped func(int, syscall.WaitStatus)) (left bool) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return err == nil
		}
		reaped(pid, status)
	}
}

// killChildren reports whether there was any that it may kill. It leaves their own children until those
// are orphans, since only a child's pid cannot pass to another process meanwhile.
func killChildren() (killed bool) {
	tree, _ := procfs.Tree(os.Getpid())
	for _, pid := range tree {
		isChild := unix.Waitid(unix.P_PID, pid, nil, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
		if isChild && syscall.Kill(pid, syscall.SIGKILL) == nil {
			killed = true
		}
	}
	return killed
}
