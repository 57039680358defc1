package lock

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnImagesUserCanReadTheCopyWhateverTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	s := &Snapshot{files: map[string]file{"a/b/data": {mode: 0o600}, "run": {mode: 0o700}}}
	c, err := s.CopyTo(t.TempDir())
	require.NoError(t, err)
	for name, want := range map[string]fs.FileMode{".": 0o755, "a": 0o755, "a/b": 0o755, "a/b/data": 0o444, "run": 0o555} {
		info, err := os.Stat(filepath.Join(c.Dir, name))
		require.NoError(t, err)
		require.Equal(t, want, info.Mode().Perm(), name)
	}
}
