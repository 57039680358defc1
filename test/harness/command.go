package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
)

// deadProxy refuses every request for another host. Clients use no proxy for loopback addresses.
const deadProxy = "http://127.0.0.1:1"

// FixedEnv is an environment in which thesis reaches no engine, no public registry, and no cache but one in home.
func FixedEnv(home string) []string {
	return []string{
		"PATH=" + Bin + ":" + os.Getenv("PATH") + ":/usr/sbin", "HOME=" + home, "DOCKER_HOST=" + testenv.NoDocker,
		"XDG_CACHE_HOME=" + filepath.Join(home, ".cache"), "HTTPS_PROXY=" + deadProxy, "HTTP_PROXY=" + deadProxy,
		// Podman and Buildah then refuse to work, and leave the host's own storage alone.
		"CONTAINERS_STORAGE_CONF=/nonexistent/storage.conf",
	}
}

// Output is a command's stdout or stderr, which may be read while it runs.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Command is a thesis that was started.
type Command struct {
	*exec.Cmd
	T        *testing.T
	Out, Err Output
}

func (p *Project) Start(args ...string) *Command {
	p.T.Helper()
	line := append(append(append([]string{}, p.Prefix...), filepath.Join(Bin, "thesis")), args...)
	c := &Command{Cmd: exec.CommandContext(p.T.Context(), line[0], line[1:]...), T: p.T}
	c.Dir, c.Env, c.Stdout, c.Stderr = p.Dir, append(FixedEnv(p.Dir), p.Env...), &c.Out, &c.Err
	require.NoError(p.T, c.Start())
	return c
}

// Thesis runs a command, which must exit with the given code.
func (p *Project) Thesis(exit int, args ...string) *Command {
	p.T.Helper()
	return p.Start(args...).Exits(exit)
}

// Run is `thesis run --json`.
func (p *Project) Run(exit int, args ...string) schema.RunVerdict {
	p.T.Helper()
	return p.Thesis(exit, append([]string{"run", "--json"}, args...)...).Verdict()
}

func (c *Command) Exits(exit int) *Command {
	c.T.Helper()
	_ = c.Wait()
	// A panic exits 2, as INCONCLUSIVE does. What thesis quotes of a node's log is indented.
	require.NotRegexp(c.T, `(?m)^goroutine \d+ .*\[running`, c.Err.String())
	require.Equal(c.T, exit, c.ProcessState.ExitCode(), "%s\n%s\n%s", c.Args, &c.Err, &c.Out)
	require.NoError(c.T, CheckDocument(c.Out.String()), c.Args)
	return c
}

func (c *Command) Verdict() (v schema.RunVerdict) {
	c.T.Helper()
	require.NoError(c.T, json.Unmarshal([]byte(c.Out.String()), &v))
	require.Equal(c.T, c.ProcessState.ExitCode(), v.ExitCode)
	return v
}

// Codes lists the reason codes of a run and of its worlds.
func Codes(v schema.RunVerdict) (all []schema.Code) {
	for _, why := range v.Reasons {
		all = append(all, why.Code)
	}
	for _, w := range v.Worlds {
		for _, why := range w.Reasons {
			all = append(all, why.Code)
		}
	}
	return all
}

func (c *Command) Decode(doc any) {
	c.T.Helper()
	require.NoError(c.T, json.Unmarshal([]byte(c.Out.String()), doc))
}

// Await returns once the command has told of something.
func (c *Command) Await(text string) {
	c.T.Helper()
	require.Eventually(c.T, func() bool { return strings.Contains(c.Err.String(), text) }, time.Minute,
		5*time.Millisecond, "no %q", text)
}

// Descendant finds the one process under the command whose command line has a text.
func (c *Command) Descendant(text string) *os.Process {
	c.T.Helper()
	pids, err := procfs.Tree(c.Process.Pid)
	require.NoError(c.T, err)
	pids = slices.DeleteFunc(pids, func(pid int) bool {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		return !strings.Contains(string(line), text)
	})
	require.Len(c.T, pids, 1)
	process, err := os.FindProcess(pids[0])
	require.NoError(c.T, err)
	return process
}
