package backend

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestAKeyThatOnlyItsServiceMayRead(t *testing.T) {
	dir := t.TempDir()
	key := filepath.Join(dir, "key")
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	require.NoError(t, os.Chmod(dir, 0o777))
	// Root reads anything, so this thread alone becomes nobody, and ends with the test.
	runtime.LockOSThread()
	_ = unix.Setfsuid(65534)
	defer func() { _ = unix.Setfsuid(os.Geteuid()) }()

	require.NoError(t, os.WriteFile(key, []byte("old"), 0o200))
	require.ErrorIs(t, (&HostFiles{}).Add(dir), os.ErrPermission)
	before, after := &HostFiles{ReadByEngine: true}, &HostFiles{ReadByEngine: true}
	require.NoError(t, before.Add(dir))
	require.NoError(t, before.Unchanged())
	require.NoError(t, os.WriteFile(key, []byte("newer"), 0o200))
	require.Error(t, before.Unchanged())
	require.NoError(t, after.Add(dir))
	require.NotEqual(t, before.seen[key].digest, after.seen[key].digest)
}
