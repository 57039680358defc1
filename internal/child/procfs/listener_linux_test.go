package procfs

import (
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const execsVariable = "PROCFS_TEST_EXECS"

// With execsVariable, this program replaces itself so many times, never from its first thread.
func init() {
	left, err := strconv.Atoi(os.Getenv(execsVariable))
	if err != nil {
		return
	}
	runtime.LockOSThread()
	go func() {
		if left > 0 {
			panic(syscall.Exec("/proc/self/exe", os.Args, []string{execsVariable + "=" + strconv.Itoa(left-1)}))
		}
		_ = os.WriteFile(os.Args[1], nil, 0o600)
	}()
	_, _ = os.Stdin.Read(make([]byte, 1))
	os.Exit(0)
}

func TestAListenerOutlastsAnExec(t *testing.T) {
	socket, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer socket.Close()
	file, err := socket.File()
	require.NoError(t, err)
	defer file.Close()
	done := t.TempDir() + "/done"
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", done)
	cmd.Env, cmd.ExtraFiles = []string{execsVariable + "=50"}, []*os.File{file}
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())

	var found Listener
	for found.Pid == 0 {
		found = FindListener([]int{os.Getppid(), cmd.Process.Pid}, socket.Addr().(*net.TCPAddr).Port)
	}
	require.Equal(t, cmd.Process.Pid, found.Pid)
	for err = os.ErrNotExist; err != nil; _, err = os.Stat(done) {
		require.False(t, found.Ended())
	}
	require.NoError(t, stdin.Close())
	require.NoError(t, cmd.Wait())
	require.True(t, found.Ended())
}

func TestOnlyItsOwnSocketsCountForAProcess(t *testing.T) {
	socket, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer socket.Close()
	sleep := exec.CommandContext(t.Context(), "sleep", "60")
	require.NoError(t, sleep.Start())
	defer func() { _, _ = sleep.Process.Kill(), sleep.Wait() }()
	require.True(t, HoldsIPSocket(os.Getpid()))
	require.False(t, HoldsIPSocket(sleep.Process.Pid))
}
