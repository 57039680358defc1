package cluster_test

import (
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv/fake"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

var (
	script = []procfs.Process{{Pid: 1, Args: []string{"sh"}, Shell: true}}
	// temporaryServer is an entrypoint beside a server on a Unix socket.
	temporaryServer = []procfs.Process{script[0], {Pid: 2, Parent: 1, Listens: []netip.AddrPort{{}}}}
	realServer      = []procfs.Process{{Pid: 1, Listens: []netip.AddrPort{netip.MustParseAddrPort("0.0.0.0:5432")}}}
)

func database(pace system.HealthPace) system.Service {
	return system.Service{Name: "db", Health: health, HealthPace: pace, Ports: []int{5432}}
}

var dependent = system.Service{Name: "migrate", DependsOn: after("db", system.Healthy)}

// bootWithin boots under a timeout such as a world's, and tells how long that took.
func bootWithin(t *testing.T, w *fake.World, limit time.Duration, services ...system.Service) (time.Duration, error) {
	require.NoError(t, w.Build(nodes, services...))
	ctx, cancel := w.Rec.WithTimeout(t.Context(), limit)
	defer cancel()
	began := time.Now()
	err := w.Cluster.Boot(ctx)
	return time.Since(began), err
}

func TestADependentDoesNotStartAgainstATemporaryServer(t *testing.T) {
	const handOver = 3 * time.Second
	for name, c := range map[string]struct {
		before []procfs.Process
		start  string
	}{
		"with the rule": {temporaryServer, "3.25s start migrate"},
		// With no processes to go by, the first pass counts.
		"the control": {nil, "1s start migrate"},
	} {
		fake.Run(t, name, func(t *testing.T) {
			w, began := fake.NewWorld(t), time.Now()
			cluster.ShowProcesses(t, func() []procfs.Process {
				if time.Since(began) < handOver {
					return c.before
				}
				return realServer
			})
			w.Set("db", fake.Program{HealthyAfter: time.Second})
			_, err := boot(t, w, database(system.HealthPace{Interval: 10 * time.Second}), dependent)
			require.NoError(t, err)
			assert.Equal(t, []string{"0s start db", c.start}, w.Timeline(oracle.EventStart, schema.EventHealthWaited))
		})
	}
}

func TestAWaitForDockersScheduleIsToldAndDoesNotUseUpTheBoot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := fake.NewWorld(t)
		cluster.ShowProcesses(t, func() []procfs.Process { return script })
		_, err := bootWithin(t, w, 2*time.Second, database(system.HealthPace{}), dependent)
		require.NoError(t, err)
		assert.Equal(t, []string{"0s start db", "1s health-early db", "30s health-waited db", "30s start migrate"},
			w.Timeline(oracle.EventStart, schema.EventHealthEarly, schema.EventHealthWaited))
		waited := w.Events(schema.EventHealthWaited)[0]
		assert.Equal(t, "its entrypoint had not handed over to one program", waited.Message)
		assert.EqualValues(t, 30*time.Second, waited.Figures["duration"])

		began := time.Now()
		require.NoError(t, w.Cluster.Member("db").AwaitHealthy(t.Context()))
		assert.Zero(t, time.Since(began), "after the boot, any pass counts")
	})
}

func TestTwoWaitsAtOnceLengthenTheBootOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, other := fake.NewWorld(t), database(system.HealthPace{Interval: 5 * time.Second})
		other.Name = "other"
		cluster.ShowProcesses(t, func() []procfs.Process { return script })
		took, err := bootWithin(t, w, 2*time.Second,
			database(other.HealthPace), other, system.Service{Name: "slow", Job: true})
		assertReason(t, err, schema.WorldNotReady, "slow", "the job slow has not finished")
		assert.InDelta(t, 7, took.Seconds(), 0.1)
	})
}

func TestTheEndOfTheBootAloneDoesNotWaitForALongInterval(t *testing.T) {
	seldom := database(system.HealthPace{Interval: 45 * time.Second})
	for want, services := range map[time.Duration][]system.Service{
		30 * time.Second: {seldom}, 45 * time.Second: {seldom, dependent},
	} {
		synctest.Test(t, func(t *testing.T) {
			cluster.ShowProcesses(t, func() []procfs.Process { return script })
			took, err := bootWithin(t, fake.NewWorld(t), time.Second, services...)
			require.NoError(t, err)
			assert.Equal(t, want, took)
		})
	}
}

func TestOnlyAnOptionalServiceIsPassedOverWhenItsRetriesEnd(t *testing.T) {
	optional := system.Service{
		Name: "app", DependsOn: []system.Dependency{{Service: "db", Condition: system.Healthy, Optional: true}},
	}
	db := database(system.HealthPace{Interval: time.Second, Retries: 2})
	for name, c := range map[string]struct {
		services []system.Service
		want     []string
	}{
		"optional": {[]system.Service{db, optional}, []string{"0s start db", "2s passed-over db", "2s start app"}},
		"required": {[]system.Service{db, dependent}, []string{"0s start db", "5s start migrate"}},
	} {
		fake.Run(t, name, func(t *testing.T) {
			w := fake.NewWorld(t)
			w.Set("db", fake.Program{HealthyAfter: 5 * time.Second})
			_, err := boot(t, w, c.services...)
			require.NoError(t, err)
			assert.Equal(t, c.want, w.Timeline(oracle.EventStart, schema.EventPassedOver))
			began := time.Now()
			require.NoError(t, w.Cluster.Member("db").AwaitHealthy(t.Context()))
			assert.Zero(t, time.Since(began), "recovery asks no more than the boot did")
		})
	}
}

func TestAJobCanBeHealthyBeforeItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, job := fake.NewWorld(t), database(system.HealthPace{})
		job.Job = true
		w.Set("db", fake.Program{HealthyAfter: time.Second, RunsFor: 2990 * time.Millisecond})
		took, err := boot(t, w, job, dependent)
		require.NoError(t, err)
		assert.Equal(t, []string{"0s start db", "1s start migrate", "2.99s exit db job"}, startsAndExits(w))
		assert.Equal(t, 3*time.Second, took)
	})
}

func TestAFailedJobEndsTheBootOnlyIfAServiceRequiresIt(t *testing.T) {
	for _, optional := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			w := fake.NewWorld(t)
			w.Set("job", fake.Program{RunsFor: time.Second, Exit: fake.Failed})
			wait := system.Dependency{Service: "job", Condition: system.Completed, Optional: optional}
			_, err := boot(t, w,
				system.Service{Name: "app", DependsOn: []system.Dependency{wait}},
				system.Service{Name: "job", Job: true},
			)
			assert.Equal(t, optional, err == nil)
			assert.Equal(t, optional, len(w.Aborts()) == 0)
			assert.Equal(t, optional, len(w.Events(schema.EventPassedOver)) == 1)
		})
	}
}
