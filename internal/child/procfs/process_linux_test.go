package procfs

import (
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAShellIsSeenWithItsScriptItsChildAndItsOwnListeners(t *testing.T) {
	const text = "sleep 60; echo woke"
	file := filepath.Join(t.TempDir(), "entry.sh")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	var sockets []*net.TCPListener
	for range 2 {
		socket, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		require.NoError(t, err)
		defer socket.Close()
		sockets = append(sockets, socket)
	}
	held, err := sockets[0].File()
	require.NoError(t, err)
	defer held.Close()

	start := func(files []*os.File, args ...string) (pids []int, seen []Process) {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.ExtraFiles = files
		require.NoError(t, cmd.Start())
		defer func() { _, _ = Family(cmd.Process.Pid).Broadcast(syscall.SIGKILL), cmd.Wait() }()
		for len(seen) < 2 || seen[1].Name() != "sleep" || seen[0].Busy || files == nil && !seen[0].Waits {
			time.Sleep(time.Millisecond)
			pids, _ = Tree(cmd.Process.Pid)
			seen = Processes(pids)
		}
		assert.Equal(t, seen[0].Listens, ListenedOnBy(pids))
		return pids, seen
	}
	for _, args := range [][]string{{"sh", "-ec", text}, {"sh", file}, {"bash", "-e", file}} {
		pids, seen := start(nil, args...)
		assert.Equal(t, Process{
			Pid: pids[0], Parent: os.Getpid(), Args: args, Waits: true, Shell: true, Script: text,
			// Some shells do so for themselves.
			IgnoresQuit: seen[0].IgnoresQuit,
		}, seen[0])
		assert.False(t, seen[1].Waits || seen[1].Shell || seen[1].IgnoresQuit || seen[1].Forked)
	}
	_, seen := start(nil, "sh", "-c", "sleep 60 & wait")
	assert.True(t, seen[1].IgnoresQuit, "a command in the background")
	_, seen = start([]*os.File{held}, "sh", file)
	assert.Equal(t, []netip.AddrPort{netip.MustParseAddrPort(sockets[0].Addr().String())}, seen[0].Listens)
}
