package cluster_test

import (
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv/fake"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

var (
	slowlyChecked = database(system.HealthPace{Interval: 10 * time.Second})
	failing       = fake.Program{RunsFor: time.Second, Exit: fake.Failed}
	migration     = system.Service{Name: "migrate", Job: true, DependsOn: after("db", system.Healthy)}
)

func TestAJobThatFailsAfterAnEarlyPassIsStartedAgainAtDockersTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := fake.NewWorld(t)
		w.Set("migrate", failing)
		_, _ = io.WriteString(w.Rec.Log("migrate"), "old\n")
		time.AfterFunc(time.Second/2, func() { _, _ = io.WriteString(w.Rec.Log("migrate"), "panic: no\n") })
		time.AfterFunc(5*time.Second, func() { w.Set("migrate", fake.Program{RunsFor: time.Second}) })
		_, err := bootWithin(t, w, 2*time.Second, slowlyChecked, migration)
		require.NoError(t, err)
		assert.Empty(t, w.Aborts())
		assert.Equal(t, []string{"0s start db", "0s start migrate", "1s started-early migrate", "10s start migrate"},
			w.Timeline(oracle.EventStart, schema.EventStartedEarly))
		assert.EqualValues(t, 4, w.Events(oracle.EventExcuse)[0].LogOffset)
		assert.EqualValues(t, 14, w.Events(oracle.EventExcuseEnd)[0].LogOffset)
	})
}

func TestAFailureAtDockersTimeEndsTheBoot(t *testing.T) {
	for slowStart, starts := range map[bool][]string{
		false: {"0s start db", "0s start migrate", "10s start migrate"}, true: {"0s start db", "10s start migrate"},
	} {
		synctest.Test(t, func(t *testing.T) {
			w, db := fake.NewWorld(t), slowlyChecked
			db.HealthPace.SlowStart = slowStart
			w.Set("migrate", failing)
			_, err := bootWithin(t, w, 2*time.Second, db, migration)
			require.Error(t, err)
			assertAborted(t, w, schema.WorldNotReady, "migrate", "migrate exited with status 1 during boot")
			assert.Equal(t, starts, w.Timeline(oracle.EventStart))
		})
	}
}

func TestAnEarlyPassReachesThroughAJobAndUsesNoAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := fake.NewWorld(t)
		app := system.Service{Name: "web", Restart: true, DependsOn: after("migrate", system.Completed)}
		app.Lifecycle.Attempts = 1
		w.Set("migrate", fake.Program{RunsFor: 990 * time.Millisecond})
		w.Set("web", failing)
		require.NoError(t, w.Build(nodes, slowlyChecked, migration, app))
		require.NoError(t, w.Cluster.Boot(t.Context()))
		time.Sleep(2 * time.Second)
		require.NoError(t, w.Cluster.AwaitSecondStarts(t.Context()))
		w.Set("web", fake.Program{})
		time.Sleep(2 * time.Second)
		require.NoError(t, w.Cluster.Ready())
		assert.Equal(t, []string{"1s start web", "10s start web", "11.1s start web"}, w.Timeline(oracle.EventStart)[2:])
	})
}
