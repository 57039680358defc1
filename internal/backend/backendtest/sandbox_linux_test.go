package backendtest

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
)

func describeSandboxes(sys *system.System, add func(string, ...string) *system.Service) {
	sys.Volumes = append(sys.Volumes, system.Volume{Name: "theirs", Folders: []system.Folder{{Path: "own", Mode: 0o700, UID: 1234}}})
	boxed := add("boxed", "serve")
	boxed.User = "1234"
	boxed.Sandbox = system.Sandbox{
		Ulimits: []system.Ulimit{{Name: "msgqueue", Soft: 20, Hard: 30}, {Name: "nofile", Soft: 200, Hard: 300}}, Sysctls: map[string]string{"net.core.somaxconn": "77"},
		ReadOnly: true, ShmSize: 4096,
	}
	boxed.Mounts = []system.Mount{
		{Kind: system.MountVolume, Source: "theirs", Subpath: "own", Target: "/own"},
		{Kind: system.MountTmpfs, Target: "/small", Options: "size=4096,uid=1234"},
		{Kind: system.MountVolume, Source: "secret", Target: "/small/secrets/one", ReadOnly: true},
	}
	add("tended", "serve").Init = true
}

func sandbox(t *testing.T, w world) {
	n := w.create(t, "boxed").serve()
	require.Equal(t, "300", n.do("limit"))
	require.Regexp(t, `msgqueue size +20 +30`, n.do("read", "/proc/self/limits"))
	require.Equal(t, "77\n", n.do("read", "/proc/sys/net/core/somaxconn"))
	n.fails("read-only", "write", "/a", "")
	n.do("write", "/own/a", "")
	for _, path := range []string{"/small/a", "/dev/shm/a"} {
		n.do("write", path, "fits")
		n.fails("no space left", "write", path, strings.Repeat("x", 100_000))
	}
	n.end(syscall.SIGKILL)
	n.serve().fails("no such file", "read", "/small/a")
	require.Equal(t, "hush", n.do("read", "/small/secrets/one"))
}

func initProcess(t *testing.T, w world) {
	n := w.create(t, "tended")
	require.Equal(t, backend.Exit{}, n.serve().end(syscall.SIGTERM))
	require.Contains(t, n.logged(), "terminated")
	// The program does not handle this one, so as pid 1 it could not die of it.
	require.Equal(t, backend.Exit{Signal: syscall.SIGHUP}, n.serve().end(syscall.SIGHUP))
	require.Equal(t, backend.Exit{Signal: syscall.SIGKILL}, n.serve().end(syscall.SIGKILL))
}
