package agent

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/agent/part"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv/fake"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// underFault returns a world in which a fault has just begun. Its worker has a restart policy and no health check.
func underFault(t *testing.T, change func(*world)) (*world, *fake.World) {
	f := fake.NewWorld(t)
	require.NoError(t, f.Build(nil, system.Service{Name: "worker", Restart: true}))
	w := &world{rec: f.Rec, cluster: f.Cluster}
	w.World.Timeouts.Recover = 30 * time.Second
	change(w)
	w.honourRestarts()
	require.NoError(t, f.Cluster.Boot(t.Context()))
	require.NoError(t, f.Cluster.Ready())
	f.Rec.Phase(oracle.PhaseLoad)
	f.Rec.Event(oracle.Event{Type: oracle.EventCalmEnd, Service: "worker"})
	return w, f
}

func TestAWorldRecoversOnlyOnceItsServicesStayUp(t *testing.T) {
	const s, forever = time.Second, time.Hour
	for name, c := range map[string]struct {
		// The worker exits at once. Until mended, each of its lives lasts for life.
		life, healed, mended, promise time.Duration
		recovered                     bool
		code                          schema.Code
		crash                         bool
	}{
		"it is mended by the heal":        {life: s / 10, healed: s, mended: s, recovered: true},
		"its dependency is slow":          {life: 2 * s, healed: 3 * s, mended: 9 * s, recovered: true},
		"its delay outlasts the timeout":  {life: s / 10, healed: 55 * s, mended: 55 * s, recovered: true},
		"it keeps a promise":              {life: s / 10, healed: s / 2, mended: s / 2, promise: s, recovered: true},
		"its delay outlasts a promise":    {life: s / 10, healed: 8 * s, mended: 8 * s, promise: s, code: schema.RestartDelayed},
		"it exits once more than that":    {life: s, healed: 7 * s, mended: 8 * s, promise: s / 10, code: schema.RestartDelayed},
		"a crash loop":                    {life: s / 10, healed: s, mended: forever, code: schema.WorldNotRecovered},
		"a crash loop under a promise":    {life: s / 10, healed: s, mended: forever, promise: 5 * s, code: schema.WorldNotRecovered},
		"a loop slower than any was seen": {life: 9 * s, healed: s, mended: forever, recovered: true, crash: true},
	} {
		fake.Run(t, name, func(t *testing.T) {
			w, f := underFault(t, func(w *world) { w.World.Require.Recovery = c.promise })
			f.Set("worker", fake.Program{RunsFor: c.life, Exit: fake.Failed})
			defer time.AfterFunc(c.mended, func() { f.Set("worker", fake.Program{}) }).Stop()
			f.Process("worker").End(fake.Failed)
			time.Sleep(c.healed)
			if err := w.recover(t.Context()); c.code == "" {
				require.NoError(t, err)
			} else {
				assert.Equal(t, c.code, schema.ReasonOf(err, schema.InternalError).Code, err)
			}
			recoveries := f.Events(oracle.EventRecovered)
			require.Equal(t, c.recovered, len(recoveries) == 1)
			assert.Equal(t, c.code == schema.WorldNotRecovered, len(f.Events(oracle.EventUnrecovered)) == 1)
			assert.Equal(t, c.crash, len(f.Aborts()) > 0)
			if c.recovered && c.promise > 0 {
				assert.Less(t, time.Duration(recoveries[0].Time), c.healed+c.promise)
			}
		})
	}
}

func TestAServiceHasAMomentAfterTheHealToNoticeAFault(t *testing.T) {
	for after, want := range map[time.Duration]string{
		400 * time.Millisecond: "400ms exit worker restart", 600 * time.Millisecond: "600ms exit worker self",
	} {
		fake.Run(t, want, func(t *testing.T) {
			w, f := underFault(t, func(*world) {})
			time.AfterFunc(after, func() { f.Process("worker").End(fake.Failed) })
			require.NoError(t, w.recover(t.Context()))
			time.Sleep(time.Second)
			assert.Equal(t, []string{want}, f.Timeline(oracle.EventExit))
		})
	}
}

func TestOnlyNodesThatAreListedOrHaveClientsNeedMayExit(t *testing.T) {
	for name, c := range map[string]struct {
		port     int
		unlisted bool
		cause    string
	}{"listed": {0, false, "self"}, "unlisted": {0, true, "restart"}, "with clients": {80, true, "self"}} {
		fake.Run(t, name, func(t *testing.T) {
			_, f := underFault(t, func(w *world) {
				w.World.Nodes, w.NodesUnlisted = []schema.Node{{Name: "worker", Port: c.port}}, c.unlisted
			})
			f.Process("worker").End(fake.Failed)
			assert.Equal(t, []string{"0s exit worker " + c.cause}, f.Timeline(oracle.EventExit))
		})
	}
}

// doubting is a part to which the worker never serves, and may be right not to.
type doubting struct{ part.Idle }

func (doubting) AwaitServing(ctx context.Context) *part.Unserved {
	<-ctx.Done()
	return &part.Unserved{Nodes: []string{"worker"}, Why: "it gave up a port", Doubt: "declare the port"}
}

func TestADoubtExcusesOnlyAServiceThatStaysUp(t *testing.T) {
	for name, exits := range map[string]bool{"it stays up": false, "it keeps exiting": true} {
		fake.Run(t, name, func(t *testing.T) {
			w, f := underFault(t, func(w *world) { w.World.Require.Recovery, w.parts = time.Second, []part.Part{doubting{}} })
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			go func() {
				for exits && cluster.Sleep(ctx, 50*time.Millisecond) {
					if f.Cluster.Member("worker").Process() != nil {
						f.Process("worker").End(fake.Failed)
					}
				}
			}()
			why := schema.ReasonOf(w.recover(ctx), schema.InternalError)
			assert.Equal(t, schema.WorldNotRecovered, why.Code)
			assert.Equal(t, exits, len(f.Events(oracle.EventUnrecovered)) > 0, "the event on which an oracle FAILs")
			assert.Equal(t, !exits, why.Hint == "declare the port")
		})
	}
}
