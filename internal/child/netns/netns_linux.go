package netns

import (
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const current = "/proc/thread-self/ns/net"

// New makes an empty network namespace, which lives while the file is open.
func New() (ns *os.File, err error) {
	err = away(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() (err error) {
		ns, err = Current()
		return err
	})
	return ns, err
}

// Current opens the caller's network namespace.
func Current() (*os.File, error) { return os.Open(current) }

// Do calls fn inside a network namespace. Sockets that fn opens and processes
// that it starts stay there; goroutines that it starts do not.
func Do(ns *os.File, fn func() error) error {
	return away(func() error { return enter(ns) }, fn)
}

func enter(ns *os.File) error { return unix.Setns(int(ns.Fd()), unix.CLONE_NEWNET) }

func away(leave, fn func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := Current()
	if err != nil {
		return err
	}
	defer home.Close()
	if err := leave(); err != nil {
		return fmt.Errorf("entering a network namespace: %w", err)
	}
	defer func() {
		// Other goroutines would inherit the wrong network with this thread.
		if err := enter(home); err != nil {
			panic(fmt.Errorf("leaving a network namespace: %w", err))
		}
	}()
	return fn()
}

// Isolated returns the attributes that start a process as pid 1 of new network,
// pid and mount namespaces, and in a user namespace unless the caller is a root
// that needs none. It and all its children die with the thread that starts it.
func Isolated() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS,
		Pdeathsig:  unix.SIGKILL,
		Setsid:     true,
	}
	if !privileged() {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return attr
}

func privileged() bool {
	const needed = 1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_NET_ADMIN | 1<<unix.CAP_NET_RAW
	var caps [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &caps[0])
	return err == nil && os.Geteuid() == 0 && caps[0].Effective&needed == needed
}

// OwnMounts is the first act of a process started as Isolated. It keeps later
// mounts from reaching the host, and shows the new pid namespace in /proc.
func OwnMounts() error {
	if os.Getpid() != 1 {
		return fmt.Errorf("refusing to change mounts outside a world's own namespaces")
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	return MountProc("/proc")
}

// MountProc mounts the caller's pid namespace at dir.
func MountProc(dir string) error {
	if err := unix.Mount("proc", dir, "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mounting /proc: %w", err)
	}
	return nil
}
