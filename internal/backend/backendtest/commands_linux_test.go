package backendtest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend"
)

func commandsJoin(t *testing.T, w world) {
	n := w.create(t, "visited").serve()
	require.Contains(t, n.do("read", "/proc/1/cmdline"), "\x00serve\x00")
	require.Contains(t, n.do("read", "/proc/1/environ"), subjectVariable)
	n.do("share")
	n.fails("file exists", "share")

	var stdout, stderr bytes.Buffer
	exit, err := n.Exec(t.Context(), backend.Command{Args: n.command("exit", "3"), Stdout: &stdout, Stderr: &stderr})
	require.NoError(t, err)
	require.Equal(t, backend.Exit{Status: 3}, exit)
	require.Equal(t, burst, stdout.Len())
	require.Equal(t, "!", stderr.String())

	status, _, err := n.output(t.Context(), n.command("signal", "0", fmt.Sprint(int(syscall.SIGKILL))))
	require.NoError(t, err)
	require.Equal(t, 137, status)

	// The command may end with the service.
	_, _, _ = n.output(t.Context(), n.command("signal", "1", fmt.Sprint(int(syscall.SIGTERM))))
	require.Eventually(t, func() bool { return strings.Contains(n.logged(), "terminated") }, patience, tick)
	require.Zero(t, n.wait())
	_, _, err = n.output(t.Context(), n.command("who"))
	require.Error(t, err)
}

func commandsLeave(t *testing.T, w world) {
	n := w.create(t, "host").serve()
	ctx, cancel := context.WithCancel(t.Context())
	_, helper, err := n.output(ctx, n.command("leave", "mark", "/helper"))
	require.NoError(t, err, "it returns though the helper holds its pipes")
	cancel()
	require.Equal(t, string(helper), n.marked("/helper"))

	child := n.cancelled()
	require.Eventually(t, func() bool { return strings.Contains("Z", n.state(child)) }, patience, tick)
	require.Regexp(t, "[RSD]", n.state(string(helper)))

	require.NoError(t, n.Pause(t.Context()))
	stopped, threads, err := n.Stopped(t.Context())
	require.NoError(t, err)
	require.Equal(t, threads, stopped)
	require.Equal(t, backend.Exit{Signal: syscall.SIGKILL}, n.end(syscall.SIGKILL))
}

// embeddedOnly tests what an engine does not promise.
var embeddedOnly = map[string]func(*testing.T, world){
	"commands leave no zombies, and are not the program's": func(t *testing.T, w world) {
		n := w.create(t, "tidy").serve()
		orphan := n.do("leave", "write", "/orphan", "")
		for _, pid := range []string{orphan, n.cancelled()} {
			require.Eventually(t, func() bool { return n.state(pid) == "" }, patience, tick)
		}
		n.do("leave", "mark", "/helper")
		pids, err := n.Pids()
		require.NoError(t, err)
		require.Len(t, pids, 1)
		_, _, err = n.output(t.Context(), []string{"/no/such/program"})
		require.ErrorContains(t, err, "/no/such/program")

		n.do("write", "/empty", "")
		require.NoError(t, os.Chmod(fmt.Sprintf("/proc/%d/root/empty", pids[0]), 0o755))
		_, _, err = n.output(t.Context(), []string{"/empty"})
		require.ErrorContains(t, err, "exec format error")

		shell := func(script string, apart bool) string {
			var printed bytes.Buffer
			exit, err := n.Exec(t.Context(), backend.Command{
				Args: []string{"sh", "-c", script}, Stdout: &printed, Stderr: &printed, Apart: apart,
			})
			require.NoError(t, err)
			require.Zero(t, exit, printed.String())
			return printed.String()
		}
		first := "thesis-shim\x00"
		if n.spec.FromImage() {
			// An image's health check expects to see the service's processes.
			first = subjectInImage + "\x00serve\x00"
		}
		require.Equal(t, first, shell("cat /proc/1/cmdline", true))
		const rights = "grep -E '^(Cap|[UG]id|Sig[BI]|Max)' /proc/self/status /proc/self/limits; ls /proc/self/fd"
		require.Equal(t, shell(rights, true), shell(rights, false))
		require.Zero(t, n.end(syscall.SIGTERM))
	},
}

// marked waits for a process to write its pid to a file.
func (n *node) marked(path string) (pid string) {
	require.Eventually(n.t, func() bool {
		status, output, err := n.output(n.t.Context(), n.command("read", path))
		pid = string(output)
		return err == nil && status == 0 && pid != ""
	}, patience, tick)
	return pid
}

// cancelled ends the context of a command, and returns the pid that its child had.
func (n *node) cancelled() string {
	ctx, cancel := context.WithCancel(n.t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() { _, _, err := n.output(ctx, n.command("family", "mark", "/child")); ended <- err }()
	child := n.marked("/child")
	cancel()
	require.ErrorIs(n.t, <-ended, context.Canceled)
	return child
}

// state returns the letter that the service's /proc gives a process, or none if it is gone.
func (n *node) state(pid string) string {
	_, stat, err := n.output(n.t.Context(), n.command("read", "/proc/"+pid+"/stat"))
	require.NoError(n.t, err)
	_, after, _ := strings.Cut(string(stat), ") ")
	return after[:min(1, len(after))]
}
