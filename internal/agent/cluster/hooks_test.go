package cluster_test

import (
	"context"
	"fmt"
	"io"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv/fake"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// hooks takes a second for each command, and then exits with a status.
type hooks struct {
	mu     sync.Mutex
	status int
	ran    []string
}

func (h *hooks) exec(ctx context.Context, c backend.Command) (backend.Exit, error) {
	cluster.Sleep(ctx, time.Second)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ran = append(h.ran, c.Args[0])
	_, _ = io.WriteString(c.Stderr, "no such table\n")
	return backend.Exit{Status: h.status}, ctx.Err()
}

func hooked(t *testing.T, status int, others ...system.Service) (*fake.World, *hooks, error) {
	w, h, svc := fake.NewWorld(t), &hooks{status: status}, always
	svc.Lifecycle.PostStart = []system.Hook{{Command: []string{"first"}}, {Command: []string{"second"}}}
	svc.Lifecycle.PreStop = []system.Hook{{Command: []string{"last"}}}
	w.Set("worker", fake.Program{Exec: h.exec})
	_, err := boot(t, w, append([]system.Service{svc}, others...)...)
	return w, h, err
}

func TestDependentsWaitForPostStart(t *testing.T) {
	app := system.Service{Name: "app", DependsOn: after("worker", system.Started)}
	fake.Run(t, "it succeeds", func(t *testing.T) {
		w, _, err := hooked(t, 0, app)
		require.NoError(t, err)
		assert.Equal(t, []string{"0s start worker", "2s start app"}, startsAndExits(w))
	})
	fake.Run(t, "it fails", func(t *testing.T) {
		w, h, err := hooked(t, 3, app)
		assertReason(t, err, schema.WorldNotReady, "worker", "post_start hook 1 of worker exited with status 3: no such table")
		assert.Equal(t, []string{"first"}, h.ran)
		assert.Nil(t, w.Process("app"))
	})
}

func TestHooksRunWhenThesisStopsAndStartsAServiceAndNotWhenItsPolicyDoes(t *testing.T) {
	for status, want := range map[int][]string{0: {"last", "first", "second"}, 1: {"last", "first"}} {
		fake.Run(t, fmt.Sprint("status ", status), func(t *testing.T) {
			w, h, err := hooked(t, 0)
			require.NoError(t, err)
			require.NoError(t, w.Cluster.Ready())
			w.Cluster.HonourRestarts(nil, noOptions)
			w.Rec.Phase(oracle.PhaseLoad)
			w.Rec.Event(oracle.Event{Type: oracle.EventFault})
			h.ran, h.status = nil, status
			m := w.Cluster.Member("worker")

			w.Process("worker").End(fake.Failed)
			time.Sleep(time.Second)
			_, err = m.Shutdown(t.Context(), "proc.restart", syscall.SIGTERM, time.Millisecond)
			require.NoError(t, err)
			require.NoError(t, m.Start(t.Context()))
			require.NoError(t, m.AwaitHooks(t.Context()))

			assert.Equal(t, want, h.ran)
			assert.Equal(t, []string{"0s exit worker restart", "100ms start worker", "2s exit worker fault", "2s start worker"},
				startsAndExits(w))
			assert.Len(t, w.Events(schema.EventHookFailed), 2*status)
			assert.Empty(t, w.Aborts())
		})
	}
}

func TestAnExitByTheStopSignalIsTheFaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, node := ready(t, fake.Program{StopTakes: time.Hour, RunsFor: time.Second, Exit: backend.Exit{Status: 134}})
		exit, err := node.Shutdown(t.Context(), "proc.restart", syscall.SIGABRT, time.Minute)
		require.NoError(t, err)
		assert.Equal(t, oracle.CauseFault, exit.Cause)
	})
}
