package disk_test

import (
	"bufio"
	"bytes"
	"io"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/fault/disk"
	"github.com/thesis/thesis/internal/testenv"
)

// counter is a real database that counts. Its commands run in its folder.
type counter struct {
	// server runs it, read prints the count, and count prints each new count that it acknowledges, for ever.
	server, read, count []string
	// countInput is repeated on count's input.
	countInput string
}

// repeated reads as a text over and over.
type repeated string

func (r repeated) Read(p []byte) (int, error) {
	if len(p) < len(r) {
		return 0, io.ErrShortBuffer
	}
	return copy(p, r), nil
}

// confined returns a command that sees itself as an ordinary user, and whose children die with it.
func confined(dir string, command []string) *exec.Cmd {
	cmd := exec.Command(command[0], command[1:]...)
	const nobody = 65534
	ids := []syscall.SysProcIDMap{{ContainerID: nobody, Size: 1}}
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWIPC, UidMappings: ids, GidMappings: ids,
	}
	return cmd
}

// lostTo counts the acknowledged writes that some outages lose. The database must come back after each.
func (c counter) lostTo(t *testing.T, m machine, dir string, outages int) (lost int) {
	if testing.Short() {
		outages = min(outages, 2)
	}
	acknowledged := 0
	for round := 0; ; round++ {
		var log bytes.Buffer
		server := confined(dir, c.server)
		server.Stdout, server.Stderr = &log, &log
		require.NoError(t, netns.Do(m.ns, server.Start))
		stop := func() { _, _ = server.Process.Kill(), server.Wait() }
		var found int
		if !assert.Eventually(t, func() bool {
			out, _ := confined(dir, c.read).Output()
			var err error
			found, err = strconv.Atoi(strings.TrimSpace(string(out)))
			return err == nil
		}, 2*time.Minute, 20*time.Millisecond) {
			stop()
			t.Fatalf("it did not come back after outage %d:\n%s", round, &log)
		}
		if lost += max(0, acknowledged-found); round == outages {
			stop()
			return lost
		} else if round == 0 {
			require.NoError(t, m.disk.Settle())
		}

		client := confined(dir, c.count)
		client.Stdin = repeated(c.countInput)
		out, err := client.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, client.Start())
		busy, ended := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(ended)
			for lines := bufio.NewScanner(out); lines.Scan(); {
				if n, err := strconv.Atoi(lines.Text()); err == nil {
					if acknowledged = n; n == found+300 {
						close(busy)
					}
				}
			}
		}()
		select {
		case <-busy:
		case <-ended:
			stop()
			t.Fatalf("its client ended early:\n%s", &log)
		}
		torn := round%2 == 1
		require.NoError(t, m.disk.Cut(disk.Outage{Users: []disk.User{m.user}, Torn: torn}))
		stop()
		_ = client.Process.Kill()
		<-ended
		_ = client.Wait()
		m.losePower(t, torn, uint64(round))
	}
}

func TestRedis(t *testing.T) {
	server, cli := testenv.NeedProgram(t, "redis-server"), testenv.NeedProgram(t, "redis-cli")
	d := mounted(t)
	if d == nil {
		return
	}
	redis := func(appendfsync string) counter {
		return counter{
			// The log is rewritten all the time, by a child that renames its result into place.
			server: []string{
				server, "--port", "0", "--unixsocket", "socket", "--appendonly", "yes", "--appendfsync", appendfsync, "--auto-aof-rewrite-min-size", "1kb",
			},
			read:  []string{cli, "-s", "socket", "incrby", "n", "0"},
			count: []string{cli, "-s", "socket"}, countInput: "incr n\n",
		}
	}
	require.Zero(t, redis("always").lostTo(t, newMachine(t, d), folder(t, d), 8))
	require.Positive(t, redis("no").lostTo(t, newMachine(t, d), folder(t, d), 3))
}

func TestPostgreSQL(t *testing.T) {
	bin, _ := filepath.Glob("/usr/lib/postgresql/*/bin/")
	in := func(name string) string { return testenv.NeedProgram(t, filepath.Join(append(bin, "")[0], name)) }
	initdb, server, psql := in("initdb"), in("postgres"), in("psql")
	d := mounted(t)
	if d == nil {
		return
	}
	m, dir := newMachine(t, d), folder(t, d)
	for _, cmd := range []*exec.Cmd{
		confined(dir, []string{initdb, "--no-sync", "--no-locale", "--auth=trust", "--wal-segsize=1", "data"}),
		confined(dir, []string{server, "--single", "-D", "data", "postgres"}),
	} {
		cmd.Stdin = strings.NewReader("CREATE TABLE t (n int PRIMARY KEY, padding text)\n")
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, string(out))
	}
	postgres := func(setting string) counter {
		client := []string{psql, "-XAtq", "-h", dir, "postgres"}
		return counter{
			// Little room for the log means checkpoints, and segments that are renamed for reuse.
			server: []string{
				server, "-D", "data", "-k", dir, "-h", "", "--max_wal_size=2MB", "--min_wal_size=2MB", "--dynamic_shared_memory_type=mmap", setting,
			},
			read:  append(client[:len(client):len(client)], "-c", "SELECT count(*) FROM t"),
			count: client, countInput: "INSERT INTO t SELECT coalesce(max(n), 0) + 1, repeat('x', 1900) FROM t RETURNING n;\n",
		}
	}
	require.Zero(t, postgres("--wal_sync_method=fdatasync").lostTo(t, m, dir, 3))
	require.Zero(t, postgres("--wal_sync_method=open_datasync").lostTo(t, m, dir, 2))
	require.Positive(t, postgres("--synchronous_commit=off").lostTo(t, m, dir, 1))
}
