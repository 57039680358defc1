package cache

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// locks is one holder of locks, which end with Close or with the process. Each name is a byte of one empty file, so
// there are no lock files to remove, and none can be removed under its holder.
type locks struct{ *os.File }

func openLocks(dir string) (*locks, error) {
	file, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	return &locks{file}, err
}

// share waits until no other holder has taken a name, and keeps them from taking it.
func (l *locks) share(ctx context.Context, name string) error { return l.wait(ctx, name, unix.F_RDLCK) }

// take waits until it is a name's only holder.
func (l *locks) take(ctx context.Context, name string) error { return l.wait(ctx, name, unix.F_WRLCK) }

// tryTake is take that does not wait.
func (l *locks) tryTake(name string) (bool, error) { return l.set(name, unix.F_WRLCK) }

func (l *locks) release(name string) { _, _ = l.set(name, unix.F_UNLCK) }

// wait polls, since the kernel's own wait cannot be cancelled.
func (l *locks) wait(ctx context.Context, name string, kind int16) error {
	for {
		if got, err := l.set(name, kind); got || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// isHeldElsewhere reports whether another holder shares a name.
func (l *locks) isHeldElsewhere(name string) bool {
	lock := byteOf(name, unix.F_WRLCK)
	return unix.FcntlFlock(l.Fd(), unix.F_OFD_GETLK, lock) == nil && lock.Type == unix.F_RDLCK
}

func byteOf(name string, kind int16) *unix.Flock_t {
	sum := sha256.Sum256([]byte(name))
	return &unix.Flock_t{Type: kind, Start: int64(binary.BigEndian.Uint64(sum[:]) >> 2), Len: 1}
}

func (l *locks) set(name string, kind int16) (bool, error) {
	err := unix.FcntlFlock(l.Fd(), unix.F_OFD_SETLK, byteOf(name, kind))
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("lock", err)
}
