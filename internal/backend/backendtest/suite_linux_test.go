package backendtest

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/agent/fabric"
	"github.com/thesis/thesis/internal/agent/fabric/veth"
	"github.com/thesis/thesis/internal/agent/names"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/internal/system"
)

// describe returns the system under test. base says how a backend finds the subject.
func describe(dir string, base system.Service) system.System {
	sys := system.System{Dir: dir, Storage: storageSize, Volumes: []system.Volume{
		{Name: "data"},
		{Name: "file", Seed: filepath.Join(dir, "one")},
		{Name: "filled"},
		{Name: "secret", File: &system.File{Content: "hush", Mode: 0o444}},
		{Name: "seeded", Seed: filepath.Join(dir, "seed")},
		{Name: "unfilled"},
	}}
	add := func(name string, command ...string) *system.Service {
		svc := base
		svc.Name, svc.Hostname, svc.Command, svc.Env = name, name+"-host", command, []string{subjectVariable + "=1"}
		address := netip.AddrFrom4([4]byte{10, 7, 0, byte(2 + len(sys.Services))})
		svc.Addresses = []system.Address{{Prefix: netip.PrefixFrom(address, 24),
			Names: []string{name, name + "-alias"}}}
		sys.Services = append(sys.Services, svc)
		return &sys.Services[len(sys.Services)-1]
	}
	for _, name := range []string{"caller", "callee", "signalled", "last", "visited", "host", "tidy"} {
		add(name, "serve")
	}
	add("family", "family", "serve")
	add("job", "exit", "3")
	absent := add("absent")
	absent.Program, absent.Entrypoint = "/no/such/program", []string{"/no/such/program"}
	odd := add("odd", "serve")
	odd.User, odd.WorkingDir, odd.Env = "1234:56", "/some/where", append(odd.Env, "GREETING=a b=c")
	add("writer", "serve").Mounts = []system.Mount{
		{Kind: system.MountVolume, Source: "data", Target: "/data"},
		{Kind: system.MountVolume, Source: "file", Target: "/file"},
		{Kind: system.MountVolume, Source: "data", Subpath: "part", Target: "/part"},
		{Kind: system.MountTmpfs, Target: "/scratch"},
		{Kind: system.MountVolume, Source: "secret", Target: "/secret", ReadOnly: true},
		{Kind: system.MountVolume, Source: "seeded", Target: "/seeded"},
		{Kind: system.MountHost, Source: filepath.Join(dir, "shown"), Target: "/shown"},
	}
	add("logger", "serve").Logs = []string{"/*.log"}
	add("brief", "write", "/last.log", "last words").Logs = []string{"/*.log", "/never/written"}
	add("reader", "serve").Mounts = []system.Mount{
		{Kind: system.MountVolume, Source: "data", Target: "/shared", ReadOnly: true},
	}
	add("filler", "serve").Mounts = []system.Mount{
		{Kind: system.MountVolume, Source: "data", Target: "/data"},
		{Kind: system.MountTmpfs, Target: "/scratch"},
		{Kind: system.MountTmpfs, Target: "/unlimited", Options: "size=0"},
	}
	describeSandboxes(&sys, add)
	describeForDocker(add)
	if base.FromImage() {
		describeRoots(&sys, add)
	}
	return sys
}

func conform(t *testing.T, b backend.Backend, sys system.System, own ...map[string]func(*testing.T, world)) {
	sw, err := fabric.NewSwitch(veth.Connect)
	require.NoError(t, err)
	defer sw.Close()
	w := world{b, sys, sw, names.NewServer(&sys, 0, func(err error) { t.Error(err) })}
	t.Cleanup(w.names.Close)
	t.Run("open", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T, world){
			"a job's status and all its output":     job,
			"a missing program is an error":         missingProgram,
			"signals, and how each end is told":     signals,
			"pause and kill take in every process":  family,
			"a command is among the service's own":  commandsJoin,
			"what a command leaves behind lives on": commandsLeave,
			"user, names, folder and environment":   identity,
			"the network outlasts a restart":        network,
			"limits, sysctls and a read-only root":  sandbox,
			"an init passes on signals and exits":   initProcess,
			"log files reach the log, once":         logFiles,
			"storage is fresh, shared, and is kept": storage,
		} {
			t.Run(name, func(t *testing.T) { t.Parallel(); test(t, w) })
		}
		for _, tests := range own {
			for name, test := range tests {
				t.Run(name, func(t *testing.T) { t.Parallel(); test(t, w) })
			}
		}
	})
	require.False(t, b.Full())
	boundedStorage(t, w)

	last := w.create(t, "last").serve()
	require.NoError(t, last.Pause(t.Context()))
	require.NoError(t, b.Close())
	_, _ = last.Wait()
	require.ErrorIs(t, last.Signal(t.Context(), syscall.SIGKILL), os.ErrProcessDone)
}

func job(t *testing.T, w world) {
	n := w.create(t, "job")
	for lives := 1; lives <= 2; lives++ {
		require.Equal(t, backend.Exit{Status: 3}, n.start().wait())
		require.Len(t, n.logged(), lives*(burst+1))
		require.Equal(t, lives, strings.Count(n.logged(), "!"))
	}
}

func missingProgram(t *testing.T, w world) {
	_, err := w.create(t, "absent").service.Start(t.Context())
	require.ErrorContains(t, err, "/no/such/program")
}

func signals(t *testing.T, w world) {
	n := w.create(t, "signalled")
	require.Equal(t, backend.Exit{}, n.serve().end(syscall.SIGTERM))
	require.Contains(t, n.logged(), "terminated")
	require.Equal(t, backend.Exit{Signal: syscall.SIGKILL}, n.serve().end(syscall.SIGKILL))
	require.Error(t, n.Signal(t.Context(), syscall.SIGKILL))
	require.Error(t, n.Pause(t.Context()))
	if exit := n.serve().end(syscall.SIGUSR1); kernelKeepsExits() {
		require.Equal(t, backend.Exit{Status: 137}, exit)
	} else {
		require.Contains(t, []backend.Exit{{Status: 137}, {Signal: syscall.SIGKILL}}, exit)
	}
}

// kernelKeepsExits reports whether how a process ended can be asked by one that is not its parent.
func kernelKeepsExits() bool {
	var kernel unix.Utsname
	var major, minor int
	_ = unix.Uname(&kernel)
	_, _ = fmt.Sscanf(string(kernel.Release[:]), "%d.%d", &major, &minor)
	return major > 6 || major == 6 && minor >= 15
}

func family(t *testing.T, w world) {
	n := w.create(t, "family").serve()
	allStopped := func() bool {
		stopped, threads, err := n.Stopped(t.Context())
		require.NoError(t, err)
		require.GreaterOrEqual(t, threads, 2)
		return stopped == threads
	}
	require.False(t, allStopped())
	require.NoError(t, n.Pause(t.Context()))
	require.True(t, allStopped())
	require.NoError(t, n.Resume(t.Context()))
	require.Equal(t, "family-host", n.do("call", "localhost"))
	require.False(t, allStopped())

	require.NoError(t, n.Pause(t.Context()))
	require.Equal(t, backend.Exit{Signal: syscall.SIGKILL}, n.end(syscall.SIGKILL))
	// The child, in a session of its own, would still hold the port.
	n.serve()

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { _, _, err := n.output(ctx, n.command("hang", "/mark")); ended <- err }()
	require.Eventually(t, func() bool {
		_, output, _ := n.output(t.Context(), n.command("read", "/mark"))
		return string(output) == "hanging"
	}, patience, tick)
	cancel()
	require.ErrorIs(t, <-ended, context.Canceled)
	commandsShareTheFateOf(t, n)
}

func commandsShareTheFateOf(t *testing.T, n *node) {
	ended := make(chan backend.Exit)
	go func() {
		exit, _ := n.Exec(t.Context(), backend.Command{Args: n.command("hang", "/other"), Stdout: n, Stderr: n})
		ended <- exit
	}()
	require.Eventually(t, func() bool {
		_, output, _ := n.output(t.Context(), n.command("read", "/other"))
		return string(output) == "hanging"
	}, patience, tick)
	require.NoError(t, n.Pause(t.Context()))
	require.Eventually(t, func() bool {
		pids, err := n.Pids()
		require.NoError(t, err)
		_, own, _ := procfs.Family(pids[0]).Stopped(t.Context())
		stopped, threads, _ := n.Stopped(t.Context())
		return threads > own && stopped == threads
	}, patience, tick, "a command is paused with its service")

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, _, err := n.output(ctx, n.command("who"))
	require.ErrorIs(t, err, context.DeadlineExceeded, "and none starts meanwhile")

	n.end(syscall.SIGKILL)
	require.Contains(t, []backend.Exit{{Signal: syscall.SIGKILL}, {Status: 137}}, <-ended)
}

func identity(t *testing.T, w world) {
	n := w.create(t, "odd").serve()
	require.Equal(t, "1234 56 odd-host /some/where a b=c", n.do("who"))
	require.Equal(t, w.sys.Hosts(n.spec), n.do("read", "/etc/hosts"))
	require.NotContains(t, n.logged(), "odd-host", "a command's output is not the service's")
	status, _, err := n.output(t.Context(), []string{"/no/such/program"})
	require.True(t, err != nil || status != 0)
}

func network(t *testing.T, w world) {
	caller, callee := w.create(t, "caller").serve(), w.create(t, "callee").serve()
	require.Equal(t, "callee-host", caller.do("call", "callee-alias"))
	caller.fails("lookup elsewhere.invalid", "call", "elsewhere.invalid")
	callee.end(syscall.SIGKILL)
	caller.fails("connection refused", "call", "callee")
	callee.serve()
	require.Equal(t, "callee-host", caller.do("call", "callee"))
	require.Positive(t, w.fabric.Figures()["forwarded"])
}

func storage(t *testing.T, w world) {
	writer, reader := w.create(t, "writer").serve(), w.create(t, "reader").serve()
	writer.fails("no such file", "read", "/data/a")
	for path, text := range map[string]string{"/seeded/a": "seeded", "/file": "one file", "/shown/a": "shown",
		"/secret": "hush"} {
		require.Equal(t, text, writer.do("read", path))
	}
	kept := []string{"/data/a", "/part/a", "/seeded/a", "/file", "/own"}
	for _, path := range append(kept, "/scratch/a") {
		writer.do("write", path, path)
	}
	writer.fails("read-only", "write", "/shown/a", "")
	reader.fails("read-only", "write", "/shared/a", "")
	reader.fails("no such file", "read", "/own")
	require.Equal(t, "/part/a", reader.do("read", "/shared/part/a"))

	writer.end(syscall.SIGKILL)
	writer.serve()
	for _, path := range kept {
		require.Equal(t, path, writer.do("read", path))
	}
	writer.fails("no such file", "read", "/scratch/a")
}

// boundedStorage leaves the world full, so it comes last.
func boundedStorage(t *testing.T, w world) {
	n := w.create(t, "filler").serve()
	for _, dir := range []string{"/data", "/scratch", "/unlimited"} {
		require.Equal(t, fmt.Sprint(storageSize), n.do("size", dir), dir)
	}
	const dockersOwn = 64 << 20
	require.Contains(t, []string{fmt.Sprint(storageSize), fmt.Sprint(dockersOwn)}, n.do("size", "/dev/shm"))
	n.fails("no space left", "fill", "/scratch/a")
	n.end(syscall.SIGKILL)
	n.serve().fails("no such file", "read", "/scratch/a")
	require.True(t, w.Full(), "a restart must not hide that a tmpfs was full")
}

func logFiles(t *testing.T, w world) {
	n := w.create(t, "logger").serve()
	n.do("write", "/a.log", "first\n")
	n.do("write", "/a.txt", "no log\n")
	n.end(syscall.SIGKILL)
	n.serve().do("write", "/b.log", "second\n")
	n.end(syscall.SIGKILL)
	require.Equal(t, "serving\nfirst\nserving\nsecond\n", n.logged())

	brief := w.create(t, "brief")
	require.Zero(t, brief.start().wait())
	require.Equal(t, "last words\n", brief.logged())
}
