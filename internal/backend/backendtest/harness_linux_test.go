package backendtest

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/agent/fabric"
	"github.com/thesis/thesis/internal/agent/names"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
)

const patience, tick = time.Minute, 5 * time.Millisecond

type world struct {
	backend.Backend
	sys    system.System
	fabric *fabric.Switch
	names  *names.Server
}

// node is a service, with its log and its latest process.
type node struct {
	backend.Process
	t       *testing.T
	spec    system.Service
	service backend.Service
	mu      sync.Mutex
	log     bytes.Buffer
}

func (n *node) Write(p []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.Write(p)
}

func (n *node) logged() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.String()
}

func (w world) create(t *testing.T, name string) *node {
	n := &node{t: t, spec: w.sys.Services[slices.Index(w.sys.Names(), name)]}
	var err error
	n.service, err = w.Create(t.Context(), n.spec, n)
	require.NoError(t, err)
	require.NoError(t, w.fabric.Plug(n.service.Netns(), fabric.Host{Name: name, Addresses: n.spec.Prefixes()}))
	require.NoError(t, w.names.Serve(n.service.Netns(), n.spec))
	return n
}

func (n *node) start() *node {
	var err error
	n.Process, err = n.service.Start(n.t.Context())
	require.NoError(n.t, err)
	return n
}

// serve starts a service and waits until it listens.
func (n *node) serve() *node {
	before := strings.Count(n.logged(), "serving")
	n.start()
	require.Eventually(n.t, func() bool { return strings.Count(n.logged(), "serving") > before }, patience, tick)
	return n
}

func (n *node) wait() backend.Exit {
	exit, err := n.Wait()
	require.NoError(n.t, err)
	return exit
}

func (n *node) end(sig syscall.Signal) backend.Exit {
	require.NoError(n.t, n.Signal(n.t.Context(), sig))
	return n.wait()
}

func (n *node) command(args ...string) []string { return slices.Concat(n.spec.Entrypoint, args) }

// do has the subject do something inside the service, which must succeed.
func (n *node) do(args ...string) string {
	n.t.Helper()
	status, output, err := n.output(n.t.Context(), n.command(args...))
	require.NoError(n.t, err)
	require.Zero(n.t, status, "%v: %s", args, output)
	return string(output)
}

// fails is like do, for something that must fail with this complaint.
func (n *node) fails(complaint string, args ...string) {
	n.t.Helper()
	status, output, err := n.output(n.t.Context(), n.command(args...))
	require.NoError(n.t, err)
	require.Equal(n.t, 1, status, "%v: %s", args, output)
	require.Contains(n.t, string(output), complaint)
}

// output runs a command, and returns its status and all that it printed.
func (n *node) output(ctx context.Context, args []string) (int, []byte, error) {
	var printed bytes.Buffer
	exit, err := n.Exec(ctx, backend.Command{Args: args, Stdout: &printed, Stderr: &printed})
	return exit.Status, printed.Bytes(), err
}
