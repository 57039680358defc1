package disk_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/fault/disk"
)

func TestASyncKeepsAllOfItsUserAndNothingOfAnother(t *testing.T) {
	d := mounted(t)
	if d == nil {
		return
	}
	m, other, dir := newMachine(t, d), newMachine(t, d), folder(t, d)
	var memory []byte
	require.NoError(t, m.do(dir, mkdir("d"), put("d/a", "kept"), put("mapped", "old"),
		with("mapped", os.O_RDWR, func(f *os.File) (err error) {
			memory, err = unix.Mmap(int(f.Fd()), 0, 3, unix.PROT_WRITE, unix.MAP_SHARED)
			return err
		})))
	require.NoError(t, other.do(dir, put("theirs", "lost")))
	copy(memory, "new")

	require.NoError(t, d.Sync(disk.Syncing{User: m.user}))
	require.NoError(t, unix.Munmap(memory))
	require.NoError(t, m.do(dir, add("d/a", "+"), put("later", "")))
	m.losePower(t, false, 0)
	other.losePower(t, false, 0)
	require.Equal(t, files{"d": "/", "d/a": "kept", "mapped": "new"}, list(t, dir))
}

func TestASyncKeepsWhatAnyUserWroteToTheCallersVolumes(t *testing.T) {
	d := mounted(t)
	if d == nil {
		return
	}
	writer, dir := newMachine(t, d), folder(t, d)
	require.NoError(t, writer.do(dir, mkdir("shared"), mkdir("own")))
	require.NoError(t, d.Settle())
	var memory []byte
	require.NoError(t, writer.do(dir, put("own/a", "lost"), mkdir("shared/d"), put("shared/d/a", "kept"),
		put("shared/mapped", "old"), with("shared/mapped", os.O_RDWR, func(f *os.File) (err error) {
			memory, err = unix.Mmap(int(f.Fd()), 0, 3, unix.PROT_WRITE, unix.MAP_SHARED)
			return err
		})))
	copy(memory, "new")

	// The caller can lose no power, and so is no user.
	require.NoError(t, d.Sync(disk.Syncing{Volumes: []string{filepath.Base(dir) + "/shared", "never/made"}}))
	require.NoError(t, unix.Munmap(memory))
	require.NoError(t, writer.do(dir, put("shared/later", "")))
	writer.losePower(t, false, 0)
	require.Equal(t, files{"own": "/", "shared": "/", "shared/d": "/", "shared/d/a": "kept", "shared/mapped": "new"},
		list(t, dir))
}
