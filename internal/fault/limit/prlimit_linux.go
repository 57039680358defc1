package limit

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

const (
	rlimitData   = unix.RLIMIT_DATA
	rlimitNofile = unix.RLIMIT_NOFILE
)

// adjust changes a soft limit, within the hard one, and returns it as it is read back.
func adjust(pid, resource int, change func(soft uint64) uint64) (soft uint64, err error) {
	var limit unix.Rlimit
	try := func() error {
		if err := unix.Prlimit(pid, resource, nil, &limit); err != nil {
			return err
		}
		changed := unix.Rlimit{Cur: min(change(limit.Cur), limit.Max), Max: limit.Max}
		if changed == limit {
			return nil
		}
		return errors.Join(unix.Prlimit(pid, resource, &changed, nil), unix.Prlimit(pid, resource, nil, &limit))
	}
	if err = try(); errors.Is(err, unix.EPERM) {
		err = asOwnerOf(pid, try)
	}
	switch {
	case errors.Is(err, unix.ESRCH):
		return 0, os.ErrProcessDone
	case err != nil:
		return 0, fmt.Errorf("setting a limit: %w", err)
	}
	return limit.Cur, nil
}

// asOwnerOf calls fn on a thread whose real user and group are a process's. That
// is what the kernel asks of one without CAP_SYS_RESOURCE, which containers lack.
func asOwnerOf(pid int, fn func() error) error {
	uid, uidErr := status(pid, "Uid")
	gid, gidErr := status(pid, "Gid")
	if err := errors.Join(uidErr, gidErr); err != nil {
		return err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer setReal(uintptr(os.Getuid()), uintptr(os.Getgid()))
	setReal(uintptr(uid), uintptr(gid))
	return fn()
}

// setReal acts on this thread alone. If it fails, so does what it was for.
func setReal(uid, gid uintptr) {
	const keep = ^uintptr(0)
	_, _, _ = unix.RawSyscall(unix.SYS_SETRESGID, gid, keep, keep)
	_, _, _ = unix.RawSyscall(unix.SYS_SETRESUID, uid, keep, keep)
}
