package disk_test

import (
	"fmt"
	"io"
	"math/bits"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/fault/disk"
)

func read(name string) step {
	return with(name, os.O_RDONLY, func(f *os.File) error { _, err := io.ReadAll(f); return err })
}

func TestErrorsFallWhereTheRuleSays(t *testing.T) {
	d := mounted(t)
	if d == nil {
		return
	}
	m, other, dir := newMachine(t, d), newMachine(t, d), folder(t, d)
	require.NoError(t, m.do(dir, mkdir("wal"), put("wal/1", "x"), put("db", "x")))
	writes := m.impose(t, disk.Rule{On: disk.Write, Files: "wal", Errors: 1e6})
	syncs := m.impose(t, disk.Rule{On: disk.Sync, Files: "d?", Errors: 1e6})
	for _, s := range []step{
		add("wal/1", "y"), truncate("wal/1", 0), put("wal/2", ""), remove("wal/1"),
		rename("db", "wal/1", 0), fsync("db"),
	} {
		require.ErrorIs(t, m.do(dir, s), syscall.EIO)
	}
	require.NoError(t, m.do(dir, add("db", "y"), fsync("wal/1"), read("wal/1")))
	require.NoError(t, other.do(dir, add("wal/1", "z")))
	hits, err := d.Hits(writes)
	require.NoError(t, err)
	require.EqualValues(t, 5, hits.Count)

	require.NoError(t, d.Lift(writes))
	require.NoError(t, m.do(dir, add("wal/1", "y")))
	require.ErrorIs(t, m.do(dir, fsync("db")), syscall.EIO, "the other rule stays")
	require.NoError(t, d.Lift(syncs))

	require.NoError(t, m.do(dir, with("db", os.O_RDONLY, func(f *os.File) error {
		_, cached := f.ReadAt(make([]byte, 1), 0)
		defer func(id int) { require.NoError(t, d.Lift(id)) }(m.impose(t, disk.Rule{On: disk.Read, Errors: 1e6}))
		_, err := f.ReadAt(make([]byte, 1), 0)
		require.ErrorIs(t, err, syscall.EIO, "a page that was cached fails too")
		return cached
	})))

	m.impose(t, disk.Rule{On: disk.Sync, Errors: 250_000, Seed: 1})
	failed := 0
	for range 400 {
		if m.do(dir, fsync("db")) != nil {
			failed++
		}
	}
	require.InDelta(t, 100, failed, 30)
}

func TestAFullDisk(t *testing.T) {
	d := mounted(t)
	if d == nil {
		return
	}
	m, dir := newMachine(t, d), folder(t, d)
	room := func() (free uint64) {
		require.NoError(t, m.do(dir, func(dir string) error {
			var fs unix.Statfs_t
			defer func() { free = fs.Bavail }()
			return unix.Statfs(dir, &fs)
		}))
		return free
	}
	require.NoError(t, m.do(dir, put("log", "x"), allocate("wal", 0, 0, 1<<20), put("old", "x")))
	full := m.impose(t, disk.Rule{On: disk.Write, Full: true})
	for _, s := range []step{
		add("log", strings.Repeat("x", 5000)), put("new", ""), mkdir("new"), allocate("wal", 0, 0, 2<<20),
	} {
		require.ErrorIs(t, m.do(dir, s), syscall.ENOSPC)
	}
	require.Len(t, list(t, dir)["log"], 4096, "the last block is filled")
	require.NoError(t, m.do(dir, overwrite("log", 9, "y"), overwrite("wal", 9000, "y"), fsync("log"), remove("old")))
	require.Zero(t, room())
	require.NoError(t, d.Lift(full))
	require.NoError(t, m.do(dir, add("log", "x")))
	require.Positive(t, room())
}

func TestADiskTakesNoMoreThanItsSize(t *testing.T) {
	const size, piece = 32 << 20, 64 << 10
	d := mountedWith(t, size)
	if d == nil {
		return
	}
	m, data := newMachine(t, d), strings.Repeat("x", piece)
	for name, store := range map[string]func(i int) step{
		"appends":        func(int) step { return add("f", data) },
		"into allocated": func(i int) step { return overwrite("allocated", int64(i)*piece, data) },
		"attributes": func(i int) step {
			return func(dir string) error { return unix.Setxattr(dir+"/f", fmt.Sprint("user.", i), []byte(data), 0) }
		},
	} {
		dir, stored := folder(t, d), 0
		err := m.do(dir, put("f", ""), allocate("allocated", 0, 0, 2*size))
		for ; err == nil && stored <= size; stored += piece {
			err = m.do(dir, store(stored/piece))
		}
		require.ErrorIs(t, err, syscall.ENOSPC, name)
		require.Greater(t, stored, size/2, name)
		require.NoError(t, os.RemoveAll(dir))
		require.NoError(t, d.Settle())
	}
}

func TestGarbageDoesNotMakeADiskLookFull(t *testing.T) {
	const size = 64 << 20
	d := mountedWith(t, size)
	if d == nil {
		return
	}
	m, dir, data := newMachine(t, d), folder(t, d), strings.Repeat("x", 256<<10)
	require.NoError(t, m.do(dir, put("kept", strings.Repeat("x", size/2))))
	for range 2 * size / len(data) {
		require.NoError(t, m.do(dir, put("again", data)))
		var fs unix.Statfs_t
		require.NoError(t, unix.Statfs(dir, &fs))
		require.EqualValues(t, size, int64(fs.Blocks)*fs.Bsize)
		require.Greater(t, fs.Bavail, fs.Blocks/10)
	}
}

func TestADelayEndsAtAKillOrALift(t *testing.T) {
	d := mounted(t)
	if d == nil {
		return
	}
	m, dir := newMachine(t, d), folder(t, d)
	delay := m.impose(t, disk.Rule{On: disk.Sync, Delay: time.Hour})
	start := func(name string) *exec.Cmd {
		cmd := exec.Command("dd", "if=/dev/zero", "of="+filepath.Join(dir, name), "count=1", "conv=fsync")
		require.NoError(t, netns.Do(m.ns, cmd.Start))
		for size := int64(0); size == 0; time.Sleep(time.Millisecond) {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
				size = info.Size()
			}
		}
		return cmd
	}
	waiting, killed := start("a"), start("b")
	require.NoError(t, killed.Process.Kill())
	require.ErrorContains(t, killed.Wait(), "killed")
	require.Eventually(t, func() bool {
		hits, err := d.Hits(delay)
		return err == nil && hits.Count > 0 && hits.Waited > 0
	}, 10*time.Second, time.Millisecond, "a request counts while it waits")
	require.NoError(t, d.Lift(delay))
	require.NoError(t, waiting.Wait())
}

func TestReleaseLetsGoOfEveryRequest(t *testing.T) {
	d := mounted(t)
	if d == nil {
		return
	}
	delayed, cut, dir := newMachine(t, d), newMachine(t, d), folder(t, d)
	require.NoError(t, delayed.do(dir, put("a", "x")))
	require.NoError(t, cut.do(dir, put("b", "x")))
	delay := delayed.impose(t, disk.Rule{On: disk.Sync, Delay: time.Hour})
	outage := disk.Outage{Users: []disk.User{cut.user}}
	require.NoError(t, d.Cut(outage))
	synced := make(chan error)
	go func() { synced <- delayed.do(dir, fsync("a")) }()
	require.Eventually(t, func() bool {
		hits, err := d.Hits(delay)
		return err == nil && hits.Count > 0
	}, time.Minute, time.Millisecond)

	require.NoError(t, d.Release())
	select {
	case err := <-synced:
		require.NoError(t, err)
	case <-time.After(time.Minute):
		t.Fatal("the delayed sync is still held")
	}
	began := time.Now()
	require.NoError(t, cut.do(dir, fsync("b")))
	require.Less(t, time.Since(began), 3*time.Second, "an outage holds a sync for that long")
}

func TestDamage(t *testing.T) {
	d := mounted(t)
	if d == nil {
		return
	}
	m, dir := newMachine(t, d), folder(t, d)
	require.NoError(t, m.do(dir, allocate("wal", 0, 0, 9000), overwrite("wal", 0, "records"), fsync("wal")))
	require.NoError(t, m.do(dir, put("notes", "text")))
	healthy := list(t, dir)
	damage := func(how disk.Damage) disk.Corruption {
		how.User = m.user
		w, err := d.Damage(how)
		require.NoError(t, err)
		return w
	}
	met := func(w disk.Corruption) bool {
		w, err := d.Corruption(w.ID)
		require.NoError(t, err)
		return w.Met
	}
	require.Zero(t, damage(disk.Damage{Files: "*.db", Bytes: 1}).ID)

	flip := damage(disk.Damage{Bytes: 1, Seed: 3})
	require.Less(t, flip.Offset, int64(len("records")), "in the data of the file that was synced")
	require.False(t, met(flip))
	require.Equal(t, 1, bits.OnesCount8(list(t, dir)["wal"][flip.Offset]^healthy["wal"][flip.Offset]))
	require.False(t, met(flip), "another has read it")
	require.NoError(t, m.do(dir, read("wal")))
	require.True(t, met(flip))
	require.NoError(t, d.Mend(flip.ID))
	require.Equal(t, healthy, list(t, dir))

	cut := damage(disk.Damage{Truncate: true, Bytes: 2})
	require.False(t, met(cut))
	require.Equal(t, "recor", list(t, dir)["wal"])
	require.NoError(t, m.do(dir, add("wal", "")))
	require.False(t, met(cut), "another has read it, and its user can only write")
	require.NoError(t, m.do(dir, read("wal")))
	require.True(t, met(cut))
	require.NoError(t, d.Mend(cut.ID))
	require.Equal(t, healthy, list(t, dir))

	cut = damage(disk.Damage{Files: "notes", Truncate: true, Bytes: 100})
	require.NoError(t, m.do(dir, add("notes", "n")))
	require.NoError(t, d.Mend(cut.ID))
	require.Equal(t, "n", list(t, dir)["notes"], "what was written since is not undone")
}

func TestOtherKindsOfFile(t *testing.T) {
	d := mounted(t)
	if d == nil {
		return
	}
	require.NoError(t, os.Chdir(folder(t, d))) //nolint:usetesting // this process runs no other test
	listener, err := net.Listen("unix", "socket")
	require.NoError(t, err)
	defer listener.Close()
	connection, err := net.Dial("unix", "socket")
	require.NoError(t, err)
	require.NoError(t, connection.Close())

	out, err := exec.Command("sh", "-ec", `
		mkfifo pipe; echo piped >pipe & cat pipe
		cp -p /bin/sh program; ln -s program link; ./link -c 'echo ran'
		flock program flock -n program true || echo locked
		chmod 640 program; touch -d @86400 program; ln program again; stat -c '%a %Y %h' program
		mkdir many; (cd many; seq 1500 | xargs touch; ls | wc -l); rm -r many`).CombinedOutput()
	require.Equal(t, "piped\nran\nlocked\n640 86400 2\n1500\n", string(out))
	require.NoError(t, err)

	require.NoError(t, unix.Setxattr("program", "user.k", []byte("v"), 0))
	value := make([]byte, 8)
	n, err := unix.Getxattr("program", "user.k", value)
	require.NoError(t, err)
	require.Equal(t, "v", string(value[:n]))
	require.NoError(t, unix.Removexattr("program", "user.k"))
	require.ErrorIs(t, unix.Removexattr("program", "user.k"), unix.ENODATA)
	require.ErrorIs(t, os.Mkdir(strings.Repeat("n", 256), 0o755), syscall.ENAMETOOLONG)
}

func TestALostServerIsReported(t *testing.T) {
	d := mounted(t)
	if d == nil {
		return
	}
	d.Close()
	require.ErrorContains(t, d.Settle(), "thesis-disk ended")
	require.ErrorIs(t, os.Mkdir(filepath.Join(d.Dir, "a"), 0o755), syscall.ENOTCONN)
}
