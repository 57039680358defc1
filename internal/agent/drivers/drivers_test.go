package drivers

import (
	"context"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/agent/part"
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv/fake"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// frames counts what was sent, by "from>to" and by ">to", and what awaits an answer by "from?to".
// "from!to" counts calls.
type frames map[string]int64

func (f frames) SentTo(name string) int64 { return f[">"+name] }

func (f frames) SentBetween(from, to string) int64 { return f[from+">"+to] }

func (f frames) SentToProgram(name string) (sent, unanswered int64) {
	return f.SentTo(name), f.Unanswered("", name)
}

func (f frames) Unanswered(from, to string) int64 { return f[from+"?"+to] }

func (f frames) DataBetween(from, to string) int64 { return f[from+">"+to] + f[from+"!"+to] }

func (f frames) Called(from, to string) bool { return f[from+"!"+to] > 0 }

func (frames) Drivers() []string { return nil }

var suite = schema.Command{Name: "suite", Run: []string{"t"}, At: "tester", Parallel: 1, Timeout: time.Minute}

// Any command in a fake service ends as its health check would.
var (
	passes = fake.Program{}
	fails  = fake.Program{HealthyAfter: time.Hour}
	hangs  = fake.Program{HealthyAfter: time.Hour, HealthHangs: true}
)

type bench struct {
	*fake.World
	*drivers
	frames frames
}

func newBench(t *testing.T, program fake.Program, w schema.Workload) bench {
	return benchOf(t, system.Service{Name: "tester"}, program, w)
}

func benchOf(t *testing.T, svc system.Service, program fake.Program, w schema.Workload) bench {
	b := bench{World: fake.NewWorld(t), frames: frames{}}
	b.Set(svc.Name, program)
	b.Boot(nil, svc)
	w.Type = "commands"
	p, err := New(&wire.Spec{World: schema.World{Workload: w}}, nil, b.Rec)
	require.NoError(t, err)
	b.drivers = p.(*drivers)
	require.NoError(t, b.Attach(t.Context(), part.World{Cluster: b.Cluster}))
	b.traffic.counters = b.frames
	return b
}

func (b bench) load(t *testing.T, lasts time.Duration) {
	stop, cancel := context.WithTimeout(t.Context(), lasts)
	defer cancel()
	b.Run(t.Context(), stop)
}

func (b bench) outcomes() (all []string) {
	for _, e := range b.Events(schema.EventCommandEnd) {
		all = append(all, e.Code)
	}
	return all
}

func driving(c schema.Command) schema.Workload { return schema.Workload{Drivers: []schema.Command{c}} }

func TestADriverStartsAgainUntilTheLoadEnds(t *testing.T) {
	fake.Run(t, "ten times a second at most, for each of its parallel runs", func(t *testing.T) {
		twice := suite
		twice.Parallel = 2
		b := newBench(t, passes, driving(twice))
		b.load(t, 950*time.Millisecond)
		assert.Len(t, b.outcomes(), 20)
	})
	fake.Run(t, "less often if it fails", func(t *testing.T) {
		b := newBench(t, fails, driving(suite))
		b.load(t, 600*time.Millisecond)
		assert.Equal(t, []string{"failed", "failed", "failed"}, b.outcomes())
	})
	fake.Run(t, "and the last run has all of its timeout", func(t *testing.T) {
		b, began := newBench(t, hangs, driving(suite)), time.Now()
		b.load(t, time.Second)
		assert.Equal(t, []string{"timed-out"}, b.outcomes())
		assert.Equal(t, time.Minute, time.Since(began))
	})
	fake.Run(t, "but not while its service is down", func(t *testing.T) {
		b := newBench(t, passes, driving(suite))
		_, err := b.Cluster.Member("tester").Stop(t.Context(), syscall.SIGKILL)
		require.NoError(t, err)
		b.load(t, time.Second)
		assert.Empty(t, b.outcomes())
		assert.Len(t, b.Events(schema.EventStopping), 1)
	})
}

func TestARunThatThesisStopsIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.Equal(t, schema.RunStopped, newBench(t, hangs, schema.Workload{}).Once(ctx, "any", suite))
	})
}

func TestTheSetupEndsAtItsFirstFailure(t *testing.T) {
	for name, program := range map[string]fake.Program{"exited with status 1": fails, "had not ended": hangs} {
		fake.Run(t, name, func(t *testing.T) {
			b := newBench(t, program, schema.Workload{Setup: []schema.Command{suite, suite}})
			boot, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			why := schema.ReasonOf(b.AwaitReady(boot), schema.InternalError)
			assert.Equal(t, schema.SetupFailed, why.Code)
			assert.Equal(t, `the setup "suite" `+name, why.Message)
			assert.Len(t, b.outcomes(), 1)
		})
	}
}

func TestTheGatesWaitForTheDrivers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, passes, driving(suite))
		assert.False(t, b.MayInject())
		b.load(t, time.Millisecond)
		assert.True(t, b.MayInject())

		b.frames[">db"], b.frames[">api"] = 7, 7
		b.Rec.Event(oracle.Event{Type: oracle.EventFault, Fault: 1, Message: "proc.kill(all)", Services: []string{"api", "db"}})
		b.Rec.Event(oracle.Event{Type: oracle.EventFault, Fault: 2, Message: "net.loss(api->db)", Services: []string{"api", "db"}})
		b.frames[">db"]++
		assert.False(t, b.MayHeal(1), "what was sent before the fault does not count")
		assert.False(t, b.MayHeal(1))
		b.frames[">api"] += 2
		assert.True(t, b.MayHeal(1))
		traffic := b.Events(schema.EventTraffic)
		require.Len(t, traffic, 2)
		assert.Equal(t, map[string]int64{"api": 2, "db": 1}, traffic[1].Figures)
		assert.False(t, b.MayHeal(2), "only the link's own traffic counts")
		b.frames["api>db"]++
		assert.True(t, b.MayHeal(2))
		b.frames["?db"] = 1
		b.Rec.Event(oracle.Event{Type: oracle.EventFault, Fault: 3, Message: "proc.pause(db)", Services: []string{"db"}})
		assert.True(t, b.MayHeal(3), "a request that the fault caught counts")

		b.Rec.Event(oracle.Event{Type: oracle.EventRecovered})
		assert.False(t, b.MayStop())
		b.load(t, time.Millisecond)
		assert.True(t, b.MayStop())
	})
}

func TestAServiceMustListenAgainWhereItDid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, passes, driving(suite))
		require.NoError(t, b.AwaitReady(t.Context()))
		b.serving.ports["tester"] = []int{80}
		b.faulted.Store(true)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.Equal(t, &part.Unserved{Nodes: []string{"tester"}, Why: "tester does not listen again on port 80"},
			b.AwaitServing(ctx))

		m := b.Cluster.Member("tester")
		_, err := m.Stop(t.Context(), syscall.SIGKILL)
		require.NoError(t, err)
		require.NoError(t, m.Start(t.Context()))
		b.load(t, time.Second)
		assert.Empty(t, b.outcomes(), "nor does a driver in it start before")

		b.faulted.Store(false)
		b.Runner.MayInject()
		b.faulted.Store(true)
		assert.Nil(t, b.AwaitServing(t.Context()), "a port that was closed before the first fault is not owed")
	})
}

func TestAVersionOwesOnlyItsDeclaredPorts(t *testing.T) {
	checked := &system.Health{Timeout: time.Second}
	for name, c := range map[string]struct {
		health        *system.Health
		declared      []int
		owed, doubted string
	}{
		"a declared port":                  {declared: []int{80}, owed: "port 80"},
		"a declared port, though healthy":  {health: checked, declared: []int{80}, owed: "port 80"},
		"others are given up, if healthy":  {health: checked},
		"others may be, if nobody can ask": {doubted: "ports 80, 9100"},
	} {
		fake.Run(t, name, func(t *testing.T) {
			svc := system.Service{Name: "tester", Ports: c.declared}
			svc.Versions = []system.Service{svc.NewVersion("next")}
			svc.Versions[0].Health = c.health
			b := benchOf(t, svc, passes, driving(suite))
			require.NoError(t, b.AwaitReady(t.Context()))
			b.serving.ports["tester"] = []int{80, 9100}
			b.faulted.Store(true)
			m := b.Cluster.Member("tester")
			_, err := m.Stop(t.Context(), syscall.SIGKILL)
			require.NoError(t, err)
			require.NoError(t, m.Upgrade(t.Context(), "next"))
			require.NoError(t, m.Start(t.Context()))
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			switch unserved := b.AwaitServing(ctx); {
			case c.owed != "":
				assert.Equal(t, &part.Unserved{Nodes: []string{"tester"}, Why: "tester does not listen again on " + c.owed}, unserved)
			case c.doubted != "":
				assert.Equal(t, "tester does not listen again on "+c.doubted, unserved.Why)
				assert.Contains(t, unserved.Doubt, "healthcheck")
			default:
				assert.Nil(t, unserved)
			}
		})
	}
}

func TestAWindowIsWatchedAndNotHeldOnceARunHasFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, fails, driving(suite))
		b.traffic.services = []string{"api", "db"}
		b.Rec.Phase(oracle.PhaseLoad)
		b.frames["?api"] = 1
		b.Rec.Event(oracle.Event{Type: oracle.EventFault, Fault: 1, Message: "proc.kill(all)", Services: []string{"api", "db"}})
		time.Sleep(time.Second)
		assert.Len(t, b.Events(schema.EventFaultMet), 1, "before the heal is due")
		assert.False(t, b.MayHeal(1))
		b.load(t, time.Millisecond)
		b.frames["tester>api"] = 2
		assert.True(t, b.MayHeal(1))
		assert.Len(t, b.Events(schema.EventFaultMet), 1)
		sent := b.Events(schema.EventDriverTraffic)
		require.Len(t, sent, 2)
		assert.Equal(t, []int64{0, 2}, []int64{sent[0].Figures["packets"], sent[1].Figures["packets"]})

		b.traffic.nodes = []string{"tester"}
		b.Rec.Event(oracle.Event{Type: oracle.EventFault, Fault: 2, Message: "proc.kill(db)", Services: []string{"db"}})
		b.MayHeal(2)
		assert.Len(t, b.Events(schema.EventDriverTraffic), 2, "a node's traffic may be its own")
	})
}

func TestTrafficFromOffTheDriversPathIsBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, passes, driving(suite))
		b.traffic.services = []string{"api", "cache", "db", "worker"}
		b.frames["api!cache"] = 1 // It connects when it starts.
		b.Rec.Phase(oracle.PhaseLoad)
		b.Rec.Event(oracle.Event{
			Type: oracle.EventFault, Fault: 1, Message: "proc.kill(all)", Services: b.traffic.services,
		})
		for _, link := range []string{"tester!api", "api!db", "worker!db", "db>worker", "worker!cache"} {
			b.frames[link] = 1
		}
		b.load(t, time.Second)
		told := b.Events(schema.EventBackgroundTraffic)
		require.Len(t, told, 1, "db, which is on the path, answers the worker")
		assert.Equal(t, "cache", told[0].Service)
		assert.Equal(t, []string{"worker"}, told[0].Services)

		b.frames["api!cache"]++
		b.load(t, time.Millisecond)
		told = b.Events(schema.EventBackgroundTraffic)
		require.Len(t, told, 2)
		assert.Empty(t, told[1].Services)
	})
}
