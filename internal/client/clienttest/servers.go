package clienttest

import (
	"net"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/testenv"
)

// FreeAddress returns a port on loopback that nothing listens on.
func FreeAddress(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, l.Close())
	return l.Addr().String()
}

// Serve runs a server until the test ends, and returns once it listens.
func Serve(t *testing.T, address string, cmd *exec.Cmd) {
	t.Helper()
	testenv.NeedProgram(t, cmd.Args[0])
	log := &child.Buffer{Limit: 1 << 16}
	cmd.Stdout, cmd.Stderr = log, log
	wait, err := child.Start(cmd)
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		if _ = wait(); t.Failed() {
			t.Logf("%s", log.Bytes())
		}
	})
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}, Patience, 10*time.Millisecond)
}

// StartEtcd runs one member, and returns its address.
func StartEtcd(t *testing.T, scheme string, args ...string) string {
	t.Helper()
	address, peer := FreeAddress(t), "http://"+FreeAddress(t)
	Serve(t, address, exec.Command("etcd", append(args, "--data-dir", t.TempDir(), "--heartbeat-interval=10", "--election-timeout=100",
		"--listen-client-urls="+scheme+"://"+address, "--advertise-client-urls="+scheme+"://"+address,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)...))
	return address
}
