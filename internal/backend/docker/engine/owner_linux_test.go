package engine

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child/procfs"
)

func TestOnlyAProvenEndCounts(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "sleep", "600")
	require.NoError(t, cmd.Start())
	runner := me()
	runner.pid, runner.started = cmd.Process.Pid, procfs.Started(cmd.Process.Pid)
	outlived := func(change func(*owner)) bool {
		o := runner
		change(&o)
		return me().outlived(o.String())
	}
	require.False(t, outlived(func(*owner) {}))
	require.True(t, outlived(func(o *owner) { o.started = "1" }), "the pid is another process's now")
	require.True(t, outlived(func(o *owner) { o.boot = "earlier" }))

	require.NoError(t, cmd.Process.Kill())
	_ = cmd.Wait()
	require.True(t, outlived(func(*owner) {}))
	require.False(t, outlived(func(o *owner) { o.user = "another" }))
	require.False(t, outlived(func(o *owner) { o.namespace = "pid:[1]" }))
	require.False(t, me().outlived("no label of ours"))
}
