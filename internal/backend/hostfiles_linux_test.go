package backend

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/system"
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

func TestAFolderThatOnlyItsServiceMayRead(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "data"), 0o300))
	runtime.LockOSThread()
	_ = unix.Setfsuid(65534)
	defer func() { _ = unix.Setfsuid(os.Geteuid()) }()

	require.ErrorIs(t, (&HostFiles{}).Add(dir), os.ErrPermission)
	files := &HostFiles{ReadByEngine: true}
	require.NoError(t, files.Add(dir))
	require.NoError(t, files.Unchanged())
	_ = unix.Setfsuid(os.Geteuid())
	require.NoError(t, os.Chtimes(filepath.Join(dir, "data"), time.Time{}, time.Unix(1, 0)))
	_ = unix.Setfsuid(65534)
	require.Error(t, files.Unchanged())
}

func TestWhatASeedLeavesOutIsNeitherCopiedNorWatched(t *testing.T) {
	dir, copied := t.TempDir(), filepath.Join(t.TempDir(), "copy")
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	require.NoError(t, os.Mkdir(filepath.Join(dir, "modules"), 0o755))
	require.NoError(t, unix.Mkfifo(filepath.Join(dir, "pipe"), 0o644))
	write("modules/m", "old")
	write("app", "code")
	seed := system.Volume{Seed: dir, Omit: []string{"modules"}}
	require.NoError(t, MakeVolume(copied, seed, false))
	require.FileExists(t, filepath.Join(copied, "app"))
	require.DirExists(t, filepath.Join(copied, "modules"))
	require.NoFileExists(t, filepath.Join(copied, "modules/m"))
	require.NoFileExists(t, filepath.Join(copied, "pipe"))

	printed, err := os.Create(filepath.Join(dir, "run.log"))
	require.NoError(t, err)
	defer printed.Close()
	defer func(was *os.File) { os.Stderr = was }(os.Stderr)
	os.Stderr = printed
	var files HostFiles
	require.NoError(t, files.AddMounted(system.System{Dir: dir, Volumes: []system.Volume{seed}}))
	write("modules/m", "newer")
	write("run.log", "world-0001 began")
	write("junit.xml", "<?xml version=\"1.0\"?>\n<testsuites name=\"thesis run\">")
	require.NoError(t, files.Unchanged())
	write("other.xml", "<?xml version=\"1.0\"?>\n<settings>")
	require.ErrorContains(t, files.Unchanged(), "other.xml changed")
}
