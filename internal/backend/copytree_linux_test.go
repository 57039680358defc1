package backend

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestACopiedTreeKeepsKindsModesTimesAndHardLinks(t *testing.T) {
	from, to, then := t.TempDir(), t.TempDir(), time.Unix(1e9, 0)
	in := func(name string) string { return filepath.Join(from, name) }
	require.NoError(t, errors.Join(
		os.Mkdir(in("dir"), 0o750), os.WriteFile(in("dir/a"), []byte("text"), 0o600),
		os.Chmod(in("dir/a"), 0o555|fs.ModeSetuid),
		os.Link(in("dir/a"), in("b")), os.Symlink("/nowhere", in("link")), unix.Mkfifo(in("pipe"), 0o640),
		os.Chmod(from, 0o777|fs.ModeSticky), os.Chtimes(in("dir"), then, then), os.Chtimes(in("b"), then, then)))
	require.NoError(t, CopyTree(from, to))
	copied := map[string]fs.FileInfo{}
	for _, name := range []string{".", "dir", "dir/a", "b", "link", "pipe"} {
		want, err := os.Lstat(in(name))
		require.NoError(t, err)
		copied[name], err = os.Lstat(filepath.Join(to, name))
		require.NoError(t, err)
		require.Equal(t, want.Mode(), copied[name].Mode(), name)
		require.Equal(t, want.ModTime(), copied[name].ModTime(), name)
	}
	require.True(t, os.SameFile(copied["dir/a"], copied["b"]))
	require.EqualValues(t, len("text"), copied["b"].Size())
}
