package embedded

import (
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// An init exits with signalled plus the signal that ended its program.
const signalled, lastSignal = 128, 64

// protectRoot makes root read-only, but not what is mounted inside it.
func protectRoot(root string) error {
	if err := bindMount(root, root, false); err != nil {
		return err
	}
	return unix.MountSetattr(unix.AT_FDCWD, root, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

// supervise is an init: it runs the program as its child, passes signals on,
// reaps orphans, and exits when the program does. It returns only if it cannot start it.
func (l launch) supervise(path string) error {
	signals := make(chan os.Signal, lastSignal)
	signal.Notify(signals)
	program, err := syscall.ForkExec(path, l.Command, &syscall.ProcAttr{Env: l.Env, Files: []uintptr{0, 1, 2}})
	if err != nil {
		return err
	}
	_ = unix.Close(shimErrors)
	go func() {
		for sig := range signals {
			// Go's runtime sends itself SIGURG.
			if sig != unix.SIGCHLD && sig != unix.SIGURG {
				_ = unix.Kill(program, sig.(syscall.Signal))
			}
		}
	}()
	for {
		var status unix.WaitStatus
		if pid, _ := unix.Wait4(-1, &status, 0, nil); pid != program {
			continue
		}
		os.Exit(shellStatus(status))
	}
}

func shellStatus(status unix.WaitStatus) int {
	if status.Signaled() {
		return signalled + int(status.Signal())
	}
	return status.ExitStatus()
}
