package disk_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/fault/disk"
)

func mapped(name, text string, sync bool) step {
	return with(name, os.O_RDWR, func(f *os.File) error {
		memory, err := unix.Mmap(int(f.Fd()), 0, len(text), unix.PROT_WRITE, unix.MAP_SHARED)
		if err != nil {
			return err
		}
		if copy(memory, text); sync {
			err = unix.Msync(memory, unix.MS_SYNC)
		}
		return errors.Join(err, unix.Munmap(memory))
	})
}

func TestWhatOutlastsAnOutage(t *testing.T) {
	d := mounted(t)
	if d == nil {
		return
	}
	m := newMachine(t, d)
	fdatasync := with("a", os.O_WRONLY, func(f *os.File) error { return unix.Fdatasync(int(f.Fd())) })
	syncRange := with("a", os.O_WRONLY, func(f *os.File) error { return unix.SyncFileRange(int(f.Fd()), 0, 0, 7) })
	old := files{"a": "old"}
	for name, c := range map[string]struct {
		steps []step
		want  files
	}{
		"append":                     {[]step{add("a", "+")}, old},
		"fsync, then more":           {[]step{add("a", "1"), fsync("a"), add("a", "2")}, files{"a": "old1"}},
		"fdatasync":                  {[]step{add("a", "1"), fdatasync}, files{"a": "old1"}},
		"sync_file_range":            {[]step{add("a", "1"), syncRange}, old},
		"O_SYNC":                     {[]step{writeWith("b", os.O_SYNC, "new")}, files{"a": "old", "b": "new"}},
		"O_DSYNC":                    {[]step{writeWith("a", unix.O_DSYNC, "n")}, files{"a": "nld"}},
		"O_DIRECT":                   {[]step{writeWith("a", unix.O_DIRECT, "n")}, old},
		"O_DIRECT and O_DSYNC":       {[]step{writeWith("a", unix.O_DIRECT|unix.O_DSYNC, "n")}, files{"a": "nld"}},
		"mmap":                       {[]step{mapped("a", "new", false)}, old},
		"msync":                      {[]step{mapped("a", "new", true)}, files{"a": "new"}},
		"truncate":                   {[]step{truncate("a", 1)}, old},
		"truncate and fsync":         {[]step{truncate("a", 1), truncate("a", 2), fsync("a")}, files{"a": "o\x00"}},
		"fallocate":                  {[]step{allocate("a", 0, 0, 5)}, old},
		"fallocate and fsync":        {[]step{allocate("a", 0, 0, 5), fsync("a")}, files{"a": "old\x00\x00"}},
		"create":                     {[]step{put("b", "new")}, old},
		"create, fsync another":      {[]step{put("b", "new"), add("a", "1"), fsync("a")}, files{"a": "old1"}},
		"create, fsync the folder":   {[]step{put("b", "new"), fsync(".")}, files{"a": "old", "b": ""}},
		"fsync in new folders":       {[]step{mkdir("d"), mkdir("d/e"), put("d/e/b", "new"), fsync("d/e/b")}, files{"a": "old", "d": "/", "d/e": "/", "d/e/b": "new"}},
		"replace, no folder fsync":   {[]step{put("b", "new"), fsync("b"), rename("b", "a", 0)}, files{"a": "old", "b": "new"}},
		"replace, no file fsync":     {[]step{put("b", "new"), rename("b", "a", 0), fsync(".")}, files{"a": ""}},
		"replace rightly":            {[]step{put("b", "new"), fsync("b"), rename("b", "a", 0), fsync(".")}, files{"a": "new"}},
		"move, fsync the new folder": {[]step{mkdir("d"), rename("a", "d/a", 0), fsync("d")}, files{"d": "/", "d/a": "old"}},
		"rotate":                     {[]step{rename("a", "b", 0), put("a", "new"), fsync("a")}, files{"a": "new", "b": "old"}},
		"remove":                     {[]step{add("a", "1"), remove("a")}, old},
		"remove and fsync":           {[]step{remove("a"), fsync(".")}, files{}},
		"link":                       {[]step{link("a", "b"), remove("a")}, old},
		"link and fsync":             {[]step{link("a", "b"), fsync("."), remove("a")}, files{"a": "old", "b": "old"}},
		"move a folder elsewhere":    {[]step{remove("a"), mkdir("d"), mkdir("d/e"), mkdir("d/e/f"), rename("d/e", "d/g", 0), fsync("d")}, files{"a": "old", "d": "/", "d/g": "/", "d/g/f": "/"}},
		"remove a folder":            {[]step{mkdir("d"), fsync("."), remove("d")}, files{"a": "old", "d": "/"}},
	} {
		dir := folder(t, d)
		require.NoError(t, m.do(dir, put("a", "old")))
		require.NoError(t, d.Settle())
		require.NoError(t, m.do(dir, c.steps...), name)
		// This fills the kernel's caches, which the outage must empty.
		list(t, dir)
		m.losePower(t, false, 0)
		require.Equal(t, c.want, list(t, dir), name)
	}
}

// Were the first move undone and the second kept, a would be inside itself.
func TestAKeptMoveKeepsTheWayThatItTook(t *testing.T) {
	d := mounted(t)
	if d == nil {
		return
	}
	m, dir := newMachine(t, d), folder(t, d)
	require.NoError(t, m.do(dir, mkdir("p"), mkdir("q"), mkdir("p/a"), mkdir("p/a/x"), mkdir("p/a/x/b"), mkdir("p/a/x/b/c")))
	require.NoError(t, d.Settle())
	require.NoError(t, m.do(dir, rename("p/a/x/b", "q/b", 0), rename("p/a", "q/b/c/a", 0), rename("q/b/c", "c", 0), fsync("p")))
	m.losePower(t, false, 0)
	require.Equal(t, files{"p": "/", "q": "/", "q/b": "/", "q/b/c": "/", "q/b/c/a": "/", "q/b/c/a/x": "/"}, list(t, dir))
}

func TestAnOutageSparesOtherUsers(t *testing.T) {
	d := mounted(t)
	if d == nil {
		return
	}
	m, other, dir := newMachine(t, d), newMachine(t, d), folder(t, d)
	require.NoError(t, m.do(dir, mkdir("shared"), put("mine", "lost"), put("both", "1")))
	require.NoError(t, other.do(dir, put("shared/theirs", "kept"), add("both", "2")))
	loss := m.losePower(t, false, 0)
	require.Equal(t, files{"shared": "/", "shared/theirs": "kept", "both": "12"}, list(t, dir))
	require.Equal(t, []int64{1, 4, 1}, []int64{loss.Files, loss.Bytes, loss.Names})
}

func TestATornWrite(t *testing.T) {
	d := mounted(t)
	if d == nil {
		return
	}
	m, ends := newMachine(t, d), map[int]bool{}
	for seed := range uint64(30) {
		dir := folder(t, d)
		require.NoError(t, m.do(dir, put("log", "one "), fsync("log"), add("log", "two "), add("log", "six")))
		loss := m.losePower(t, true, seed)
		require.Equal(t, "one two six"[:11-loss.TornBytes], list(t, dir)["log"])
		ends[int(loss.TornBytes)] = true
	}
	require.Equal(t, map[int]bool{1: true, 2: true}, ends)

	dir, page := folder(t, d), strings.Repeat("o", 2000)
	require.NoError(t, m.do(dir, put("db", page), fsync("db"), overwrite("db", 0, strings.Repeat("n", 512))))
	require.Zero(t, m.losePower(t, true, 0).TornBytes, "a sector is overwritten whole or not at all")
	require.Equal(t, page, list(t, dir)["db"])
	require.NoError(t, m.do(dir, overwrite("db", 500, strings.Repeat("n", 100))))
	require.EqualValues(t, 88, m.losePower(t, true, 0).TornBytes)
	require.Equal(t, page[:500]+strings.Repeat("n", 12)+page[512:], list(t, dir)["db"])
}

func TestACutHoldsASyncUntilTheKill(t *testing.T) {
	d := mounted(t)
	if d == nil {
		return
	}
	m, dir := newMachine(t, d), folder(t, d)
	writer := exec.Command("dd", "if=/dev/zero", "of="+filepath.Join(dir, "log"), "bs=8", "oflag=dsync")
	require.NoError(t, netns.Do(m.ns, writer.Start))
	for len(list(t, dir)["log"]) == 0 {
	}
	require.NoError(t, d.Cut(disk.Outage{Users: []disk.User{m.user}, Torn: true}))
	require.NoError(t, writer.Process.Kill())
	require.ErrorContains(t, writer.Wait(), "killed")
	torn := int(m.losePower(t, true, 0).TornBytes)
	require.Positive(t, torn)
	require.Zero(t, (len(list(t, dir)["log"])+torn)%8)
	require.NoError(t, m.do(dir, add("log", "more"), fsync("log")))
}

var somePath = rapid.SampledFrom([]string{"a", "b", "c", "a/a", "a/b", "b/a", "b/b", "a/a/a"})

func someStep(t *rapid.T) step {
	path, other := somePath.Draw(t, "path"), somePath.Draw(t, "other")
	at, n := rapid.Int64Range(0, 9000).Draw(t, "at"), rapid.IntRange(1, 5000).Draw(t, "n")
	text := strings.Repeat(fmt.Sprint(n%10), n)
	steps := []step{
		put(path, text), add(path, text), overwrite(path, at, text), truncate(path, at), mkdir(path), mkdir(path), remove(path),
		allocate(path, 0, at, int64(n)), allocate(path, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, at, int64(n)),
		rename(path, other, 0), rename(path, other, unix.RENAME_EXCHANGE), rename(path, other, unix.RENAME_NOREPLACE), link(path, other),
	}
	return steps[rapid.IntRange(0, len(steps)-1).Draw(t, "step")]
}

func errno(err error) syscall.Errno { e, _ := errors.AsType[syscall.Errno](err); return e }

// The disk must answer as tmpfs does, and an outage must return to the last full sync.
func TestAgainstTmpfs(t *testing.T) {
	d := mounted(t)
	if d == nil {
		return
	}
	m, tmpfs := newMachine(t, d), t.TempDir()
	require.NoError(t, unix.Mount("test", tmpfs, "tmpfs", 0, ""))
	t.Cleanup(func() { _ = unix.Unmount(tmpfs, unix.MNT_DETACH) })
	rapid.Check(t, func(t *rapid.T) {
		dir := folder(t, d)
		twin, err := os.MkdirTemp(tmpfs, "") //nolint:usetesting // it must be on the tmpfs
		require.NoError(t, err)
		both := func() files {
			for range rapid.IntRange(0, 25).Draw(t, "steps") {
				s := someStep(t)
				require.Equal(t, errno(s(twin)), errno(m.do(dir, s)))
			}
			require.Equal(t, list(t, twin), list(t, dir))
			return list(t, twin)
		}
		synced := both()
		require.NoError(t, m.do(dir, fsync(".")))
		for path := range synced {
			require.NoError(t, m.do(dir, fsync(path)))
		}
		both()
		m.losePower(t, false, 0)
		require.Equal(t, synced, list(t, dir))
		require.NoError(t, os.RemoveAll(dir))
	})
}

// keptBySync returns the part of some files that a sync of one path must keep.
func keptBySync(all files, synced string) files {
	all = maps.Clone(all)
	for path := range all {
		if filepath.Dir(path) == synced {
			all[path] = "listed"
		} else if path != synced {
			delete(all, path)
		}
	}
	return all
}

// Whatever else is lost, what was synced last is as it was then, and can be used.
func TestASyncIsKeptAmongLosses(t *testing.T) {
	d := mounted(t)
	if d == nil {
		return
	}
	m := newMachine(t, d)
	rapid.Check(t, func(t *rapid.T) {
		dir := folder(t, d)
		for range rapid.IntRange(1, 40).Draw(t, "steps") {
			_ = m.do(dir, someStep(t))
			if rapid.IntRange(0, 5).Draw(t, "sync") == 0 {
				_ = m.do(dir, fsync(somePath.Draw(t, "synced")))
			}
		}
		before, last := list(t, dir), somePath.Draw(t, "last")
		synced := m.do(dir, fsync(last)) == nil
		m.losePower(t, false, 0)
		if synced {
			require.Equal(t, keptBySync(before, last), keptBySync(list(t, dir), last))
		}
		for path, text := range list(t, dir) {
			if text == "/" {
				require.NoError(t, put(path+"/new", "x")(dir))
			}
		}
		require.NoError(t, os.RemoveAll(dir))
	})
}
