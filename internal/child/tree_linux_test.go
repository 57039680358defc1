package child_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child"
)

// family prints the pids of a child, of one in another session, and of an orphan whose parent was in one.
const family = `quiet() { "$@" >/dev/null 2>&1 & echo $!; }
quiet sleep 60; quiet setsid sleep 60; setsid sh -c 'sleep 60 >/dev/null 2>&1 & echo $!'
`

func readPids(t *testing.T, from io.Reader) (pids [3]int) {
	_, err := fmt.Fscan(bufio.NewReader(from), &pids[0], &pids[1], &pids[2])
	require.NoError(t, err)
	return pids
}

func living(pids [3]int) (n int) {
	for _, pid := range pids {
		if syscall.Kill(pid, 0) == nil {
			n++
		}
	}
	return n
}

func TestATreeEndsWithItsProgram(t *testing.T) {
	var out strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-c", family)
	cmd.Stdout = &out
	_, err := child.RunTree(cmd)
	require.NoError(t, err)
	assert.Zero(t, living(readPids(t, strings.NewReader(out.String()))))
}

func TestATreeEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", family+"wait")
	from, to := io.Pipe()
	cmd.Stdout = to
	ended := make(chan error)
	go func() {
		_, err := child.RunTree(cmd)
		ended <- err
	}()
	pids := readPids(t, from)
	require.Equal(t, 3, living(pids))
	cancel()
	require.Error(t, <-ended)
	assert.Zero(t, living(pids))
}

func TestATreeEndsWithAParentWhoseGroupIsKilled(t *testing.T) {
	parent := child.Self(t.Context(), treeRunner.Name)
	parent.Args, parent.SysProcAttr = append(parent.Args, family+"wait"), &syscall.SysProcAttr{Setpgid: true}
	out, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	pids := readPids(t, out)
	require.Equal(t, 3, living(pids))
	require.NoError(t, syscall.Kill(-parent.Process.Pid, syscall.SIGKILL))
	require.Error(t, parent.Wait())
	assert.Eventually(t, func() bool { return living(pids) == 0 }, 30*time.Second, time.Millisecond)
}

func TestAProgramInATreeSeemsToRunAsAnyOther(t *testing.T) {
	// thesis catches these, so its children never inherit that they are ignored, as under nohup.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP, syscall.SIGINT)
	defer signal.Stop(caught)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "text"), []byte("text"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "garbage"), []byte("text"), 0o755))
	for _, line := range [][]string{
		{"sh", "-c", `cat; pwd; echo "$0 $A" >&2; ls /proc/self/fd; grep -E 'Sig(Ign|Blk)' /proc/self/status`, "name"},
		{"sh", "-c", "(sleep 0.05; echo late) & exit 3"},
		{"sh", "-c", "kill -TERM 0"},
		{"sh", "-c", "kill -KILL $$"},
		{"./text"}, {"./garbage"}, {"./absent"}, {"absent-from-path"},
	} {
		describe := func(run func(*exec.Cmd) (int, error)) string {
			var stdout, stderr strings.Builder
			cmd := exec.CommandContext(t.Context(), line[0], line[1:]...)
			cmd.Dir, cmd.Env = dir, []string{"A=b", "PATH=" + os.Getenv("PATH")}
			cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("input"), &stdout, &stderr
			code, err := run(cmd)
			return fmt.Sprintf("%d %v %q %q", code, err, &stdout, &stderr)
		}
		direct := describe(func(cmd *exec.Cmd) (int, error) {
			err := child.Run(cmd)
			return cmd.ProcessState.ExitCode(), err
		})
		assert.Equal(t, direct, describe(child.RunTree), line)
	}
}

func TestAChildThatKeepsTheOutputOpenDoesNotSpoilIt(t *testing.T) {
	var out strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "setsid sleep 60 & echo $! $! $!")
	cmd.Stdout, cmd.Stderr = &out, &out
	_, err := child.RunTree(cmd)
	require.NoError(t, err)
	assert.Zero(t, living(readPids(t, strings.NewReader(out.String()))))
}

func TestAReaperThatIsKilledIsNoSuccess(t *testing.T) {
	code, err := child.RunTree(exec.CommandContext(t.Context(), "sh", "-c", "kill -KILL $PPID"))
	assert.Equal(t, -1, code)
	assert.EqualError(t, err, "signal: killed")
}
