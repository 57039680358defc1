package agent

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/agent/fabric"
	"github.com/thesis/thesis/internal/agent/fabric/veth"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/fake"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

var checked = system.Service{Name: "db", Health: &system.Health{Command: []string{"check"}, Timeout: time.Second}}

// neverHealthy returns a world whose one service is made, and not started.
func neverHealthy(t *testing.T) (*world, *fake.World) {
	f := fake.NewWorld(t)
	f.Set("db", fake.Program{HealthyAfter: time.Hour})
	require.NoError(t, f.Build(nil, checked))
	w := &world{rec: f.Rec, cluster: f.Cluster}
	w.World.Timeouts = schema.Timeouts{Boot: 20 * time.Second, Recover: 30 * time.Second}
	return w, f
}

func TestAWorldThatIsNotReadyInTimeSaysWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, f := neverHealthy(t)
		began := time.Now()
		why := schema.ReasonOf(w.boot(t.Context()), schema.InternalError)
		assert.Equal(t, 20*time.Second, time.Since(began))
		assert.Equal(t, schema.WorldNotReady, why.Code)
		assert.Equal(t, "not ready after 20s: the health check of db fails: exit status 1: still starting", why.Message)
		assert.Empty(t, f.Events(oracle.EventReady))
	})
}

func TestRecoveryIsAwaitedForItsPromiseOrElseItsTimeout(t *testing.T) {
	for name, c := range map[string]struct {
		promise, stopAfter time.Duration
		want               []string
	}{
		"no promise":        {0, time.Hour, []string{"30s unrecovered db"}},
		"a shorter promise": {5 * time.Second, time.Hour, []string{"5s unrecovered db"}},
		"a longer promise":  {50 * time.Second, time.Hour, []string{"50s unrecovered db"}},
		// That event would make a FAIL of a promise that still had time to be kept.
		"a world that is stopped first": {5 * time.Second, time.Second, nil},
	} {
		fake.Run(t, name, func(t *testing.T) {
			w, f := neverHealthy(t)
			w.World.Require.Recovery = c.promise
			require.NoError(t, f.Cluster.Member("db").Start(t.Context()))
			ctx, cancel := context.WithTimeout(t.Context(), c.stopAfter)
			defer cancel()
			why := schema.ReasonOf(w.recover(ctx), schema.InternalError)
			assert.Equal(t, c.want, f.Timeline(oracle.EventRecovered, oracle.EventUnrecovered))
			assert.Equal(t, c.want != nil, why.Code == schema.WorldNotRecovered)
		})
	}
}

func TestAWorldThatEndsEarlyIsTornDownAndRecordsItsFirstCause(t *testing.T) {
	for name, c := range map[string]struct {
		earlier  error
		full     bool
		problems []string
	}{
		"a phase fails":        {nil, false, []string{"0s problem host.error db"}},
		"a node was killed":    {schema.NodeKilled.Reason("killed"), false, []string{"0s problem node.killed"}},
		"the runner stops it":  {errStopped, false, nil},
		"its storage was full": {errStopped, true, []string{"0s problem host.disk_full"}},
	} {
		fake.Run(t, name, func(t *testing.T) {
			f := fake.NewWorld(t)
			f.Set("db", fake.Program{CreateError: errors.New("not permitted")})
			f.Filled.Store(c.full)
			ctx, abort := context.WithCancelCause(t.Context())
			defer abort(nil)
			w := &world{rec: f.Rec, abort: abort}
			w.System.Services, w.World.Client.Type = []system.Service{checked}, "etcd"
			w.open = func(context.Context, system.System, backend.Hooks) (backend.Backend, error) {
				if c.earlier != nil {
					abort(c.earlier)
				}
				return f.Backend, nil
			}
			w.run(ctx)
			assert.Equal(t, append([]string{"0s phase boot", "0s phase teardown"}, c.problems...),
				f.Timeline(oracle.EventPhase, oracle.EventProblem))
		})
	}
}

// onEvent is an observer of events.
type onEvent func(oracle.Event)

func (onEvent) Record(oracle.Record)   {}
func (f onEvent) Event(e oracle.Event) { f(e) }

// A service that lost its network at the teardown could exit, and be blamed for it.
func TestServicesArePausedBeforeTheSwitchIsClosed(t *testing.T) {
	if !testenv.Inside(t) {
		return
	}
	w, f := neverHealthy(t)
	db := f.Cluster.Member("db")
	require.NoError(t, db.Start(t.Context()))
	process, running := db.Process(), -1
	var err error
	w.fabric, err = fabric.NewSwitch(veth.Connect)
	require.NoError(t, err)
	w.facilities = fault.NewFacilities(w.World, w.System)
	f.Rec.Observe(onEvent(func(e oracle.Event) {
		if e.Type == oracle.EventFabric {
			stopped, threads, _ := process.Stopped(t.Context())
			running = threads - stopped
		}
	}))
	w.teardown()
	assert.Zero(t, running)
}
