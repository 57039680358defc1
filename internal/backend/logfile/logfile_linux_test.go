package logfile

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func add(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	require.NoError(t, err)
	_, err = f.WriteString(text)
	require.NoError(t, err)
	require.NoError(t, f.Close())
}

func TestEachLineOnce(t *testing.T) {
	root := t.TempDir()
	dir, err := os.Open(root)
	require.NoError(t, err)
	defer dir.Close()
	var out bytes.Buffer
	log, path := New([]string{"/log/*.log", "/log/db.log"}, &out), filepath.Join(root, "log/db.log")
	expect := func(want string, last bool) {
		t.Helper()
		log.poll(rootFS{dir}, last)
		require.Equal(t, want, out.String())
		out.Reset()
	}

	expect("", false)
	require.True(t, log.Missing())
	add(t, path, "one\ntw")
	expect("one\n", false)
	require.False(t, log.Missing())
	_, _ = log.Write([]byte("prompt"))
	add(t, path, "o\n")
	expect("prompt\ntwo\n", false)

	add(t, path, "before the rotation\n")
	require.NoError(t, os.Rename(path, path+".1"))
	add(t, path, "after it\n")
	expect("before the rotation\nafter it\n", false)

	require.NoError(t, os.WriteFile(path, []byte("rewritten, and longer\n"), 0o644))
	expect("rewritten, and longer\n", false)
	add(t, path, "last words")
	expect("last words\n", true)
	add(t, path, "second life\n"+strings.Repeat("x", maxLine+1))
	expect("second life\n"+strings.Repeat("x", maxLine)+"\n", false)
	require.NoError(t, os.Remove(path))
	expect("x\n", false)
	expect("", true)
}

func TestFollowStaysInsideRoot(t *testing.T) {
	root, outside := t.TempDir(), filepath.Join(t.TempDir(), "file")
	add(t, outside, "the host's\n")
	add(t, filepath.Join(root, "real/a.log"), "the service's\n")
	require.NoError(t, os.Symlink("/real", filepath.Join(root, "log")))
	require.NoError(t, os.Symlink(outside, filepath.Join(root, "real/b.log")))
	require.NoError(t, unix.Mkfifo(filepath.Join(root, "real/c.log"), 0o644))
	var out bytes.Buffer
	log := New([]string{"/log/*.log", "/log/b.log"}, &out)
	finish, err := log.Follow(root)
	require.NoError(t, err)
	finish()
	require.Equal(t, "the service's\n", out.String())
}
