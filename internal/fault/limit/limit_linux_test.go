package limit_test

import (
	"bufio"
	"context"
	"fmt"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/internal/fault/limit"
	"github.com/thesis/thesis/internal/testenv"
)

// shell returns the processes of a shell, and a way to have it run a line and answer with one.
func shell(t *testing.T) (pids func() []int, ask func(string) string) {
	t.Parallel()
	cmd := exec.Command(testenv.NeedProgram(t, "bash"))
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = in.Close(), cmd.Wait() })
	answers := bufio.NewScanner(out)
	pids = func() []int { all, _ := procfs.Tree(cmd.Process.Pid); return all }
	return pids, func(line string) string {
		fmt.Fprintln(in, line)
		require.True(t, answers.Scan(), line)
		return answers.Text()
	}
}

func TestALimitOfWhatIsInUse(t *testing.T) {
	pids, ask := shell(t)
	const open = "exec 3</dev/null && exec 3<&- && echo opened || echo refused"
	require.Equal(t, "opened", ask(open))
	l, err := limit.Impose(limit.Descriptors, 0, pids)
	require.NoError(t, err)
	require.Equal(t, "refused", ask(open))
	used, allowed, err := l.Reached()
	require.NoError(t, err)
	require.Equal(t, []uint64{3, 3}, []uint64{used, allowed})
	require.NoError(t, l.Lift())
	require.Equal(t, "opened", ask(open))
}

func TestALimitIsKeptAndLiftedInChildrenToo(t *testing.T) {
	pids, ask := shell(t)
	require.Equal(t, "200", ask("ulimit -Sn 200; ulimit -Sn"))
	l, err := limit.Impose(limit.Descriptors, 50, pids)
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var keeping sync.WaitGroup
	keeping.Go(func() { l.Keep(ctx) })
	ask("ulimit -Sn 200; echo")
	for ask("ulimit -Sn") != "50" {
		time.Sleep(time.Millisecond)
	}
	stop()
	keeping.Wait()
	_, _, err = l.Reached()
	require.ErrorContains(t, err, "more than 3 of the 50 allowed")

	require.Equal(t, "50", ask("bash; :\nulimit -Sn"))
	require.Len(t, pids(), 2)
	require.NoError(t, l.Lift())
	require.Equal(t, "200", ask("ulimit -Sn"))
	require.Equal(t, "200", ask("exit\nulimit -Sn"))
}

func TestALimitAboveTheProcessesOwnProvesNothing(t *testing.T) {
	pids, ask := shell(t)
	ask("ulimit -Sn 3; echo")
	l, err := limit.Impose(limit.Descriptors, 50, pids)
	require.NoError(t, err)
	_, _, err = l.Reached()
	require.ErrorContains(t, err, "no process had a higher limit")
	require.NoError(t, l.Lift())
	require.Equal(t, "3", ask("ulimit -Sn"))
}
