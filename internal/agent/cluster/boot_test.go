package cluster_test

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv/fake"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

var (
	nodes  = []schema.Node{{Name: "node", Port: 80}}
	health = &system.Health{Command: []string{"check"}, Timeout: time.Second}
)

func after(service string, condition system.Condition) []system.Dependency {
	return []system.Dependency{{Service: service, Condition: condition}}
}

// boot gives the services ten seconds, and tells how long they took.
func boot(t *testing.T, w *fake.World, services ...system.Service) (time.Duration, error) {
	require.NoError(t, w.Build(nodes, services...))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	began := time.Now()
	err := w.Cluster.Boot(ctx)
	return time.Since(began), err
}

func startsAndExits(w *fake.World) []string { return w.Timeline(oracle.EventStart, oracle.EventExit) }

func assertReason(t *testing.T, err error, code schema.Code, service, message string) {
	t.Helper()
	var why schema.Reason
	require.ErrorAs(t, err, &why)
	assert.Equal(t, []string{string(code), service, message}, []string{string(why.Code), why.Node, why.Message})
}

func assertAborted(t *testing.T, w *fake.World, code schema.Code, service, message string) {
	t.Helper()
	require.Len(t, w.Aborts(), 1)
	assertReason(t, w.Aborts()[0], code, service, message)
}

func TestServicesWithNoDependencyStartALittleApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := fake.NewWorld(t)
		w.Set("a", fake.Program{HealthyAfter: time.Second})
		took, err := boot(t, w,
			system.Service{Name: "a", Health: health}, system.Service{Name: "b"}, system.Service{Name: "c"},
		)
		require.NoError(t, err)
		assert.Equal(t, []string{"0s start a", "40ms start b", "80ms start c"}, w.Timeline(oracle.EventStart))
		assert.Equal(t, time.Second, took, "the boot lasts until every health check has passed")
	})
}

func TestAServiceStartsWhenItsDependenciesAllow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := fake.NewWorld(t)
		w.Set("db", fake.Program{HealthyAfter: time.Second})
		both := append(after("db", system.Started), after("migrate", system.Completed)...)
		w.Set("migrate", fake.Program{RunsFor: 1990 * time.Millisecond})
		_, err := boot(t, w,
			system.Service{Name: "app", DependsOn: both},
			system.Service{Name: "db", Health: health},
			system.Service{Name: "migrate", Job: true, DependsOn: after("db", system.Healthy)},
			system.Service{Name: "proxy", DependsOn: after("db", system.Started)},
		)
		require.NoError(t, err)
		assert.Equal(t, []string{
			"40ms start db", "40ms start proxy", "1.04s start migrate", "3.03s exit migrate job", "3.04s start app",
		}, startsAndExits(w))
		assert.NoError(t, w.Cluster.Ready(), "a job need not be running")
		assert.Empty(t, w.Aborts())
	})
}

func TestALateBootNamesTheServiceThatIsLateAndNotThoseThatWaitForIt(t *testing.T) {
	for message, c := range map[string]struct {
		fake.Program
		job bool
	}{
		"the health check of db fails: exit status 1: still starting": {Program: fake.Program{HealthyAfter: time.Hour}},
		"the health check of db fails: context deadline exceeded": {
			Program: fake.Program{HealthyAfter: time.Hour, HealthHangs: true},
		},
		"the job db has not finished": {job: true},
	} {
		fake.Run(t, message, func(t *testing.T) {
			w := fake.NewWorld(t)
			w.Set("db", c.Program)
			condition := map[bool]system.Condition{false: system.Healthy, true: system.Completed}[c.job]
			took, err := boot(t, w,
				system.Service{Name: "app", DependsOn: after("db", condition)},
				system.Service{Name: "db", Health: health, Job: c.job},
			)
			assertReason(t, err, schema.WorldNotReady, "db", message)
			assert.Equal(t, 10*time.Second, took)
			assert.Nil(t, w.Process("app"))
		})
	}
}

func TestABootThatLeftAServiceUnstartedFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := fake.NewWorld(t)
		require.NoError(t, w.Build(nil,
			system.Service{Name: "app", DependsOn: after("db", system.Healthy)}, system.Service{Name: "db"},
		))
		// Time runs out before db starts, and db has no health check to fail.
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		assertReason(t, w.Cluster.Boot(ctx), schema.WorldNotReady, "app", "app was not started")
		assert.Nil(t, w.Process("app"))
	})
}

func TestAHealthCheckThatHangsIsTriedAgainAfterItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := fake.NewWorld(t)
		w.Set("db", fake.Program{HealthyAfter: time.Millisecond, HealthHangs: true})
		took, err := boot(t, w, system.Service{Name: "db", Health: health})
		require.NoError(t, err)
		assert.Equal(t, 1025*time.Millisecond, took)
	})
}

func TestAServiceThatCannotStartEndsTheBootAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := fake.NewWorld(t)
		w.Set("a", fake.Program{HealthyAfter: time.Hour})
		w.Set("b", fake.Program{StartError: errors.New("no such program")})
		took, err := boot(t, w, system.Service{Name: "a", Health: health}, system.Service{Name: "b"})
		assertReason(t, err, schema.WorldNotReady, "b", "starting b: no such program")
		assert.Equal(t, 40*time.Millisecond, took)
	})
}

func TestAServiceThatCannotBeMadeIsTheHostsProblem(t *testing.T) {
	causes := map[schema.Code]error{schema.HostError: syscall.EPERM, schema.HostDiskFull: syscall.ENOSPC}
	for code, cause := range causes {
		fake.Run(t, string(code), func(t *testing.T) {
			w := fake.NewWorld(t)
			w.Set("b", fake.Program{CreateError: cause})
			err := w.Build(nil, system.Service{Name: "a"}, system.Service{Name: "b"})
			assertReason(t, err, code, "b", "creating b: "+cause.Error())
		})
	}
}

func TestOnlyServicesThatShareAVolumeWaitToBeMade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := []system.Mount{{Kind: system.MountVolume, Source: "shared"}}
		w := fake.NewWorld(t)
		w.Set("a", fake.Program{CreateTakes: time.Second})
		require.NoError(t, w.Build(nil,
			system.Service{Name: "a", Mounts: shared}, system.Service{Name: "b", Mounts: shared},
			system.Service{Name: "c"},
		))
		assert.Equal(t, []string{"c", "a", "b"}, w.Created())
	})
}

func TestAnExitDuringBootIsNoCrash(t *testing.T) {
	for name, c := range map[string]struct {
		service system.Service
		fake.Program
		message    string
		hintsAtJob bool
	}{
		"a node":       {system.Service{Name: "node"}, fake.Program{Exit: fake.Failed}, "status 1", false},
		"a node, by 0": {system.Service{Name: "node"}, fake.Program{}, "status 0", false},
		"a failed job": {system.Service{Name: "job", Job: true}, fake.Program{Exit: fake.Failed}, "status 1", false},
		"no node":      {system.Service{Name: "other"}, fake.Program{}, "status 0", true},
	} {
		fake.Run(t, name, func(t *testing.T) {
			w, name := fake.NewWorld(t), c.service.Name
			c.RunsFor, c.HealthyAfter, c.service.Health = time.Second, time.Hour, health
			w.Set(name, c.Program)
			_, err := boot(t, w, c.service)
			require.Error(t, err)
			assert.Equal(t, []string{"0s start " + name, "1s exit " + name + " boot"}, startsAndExits(w))
			assertAborted(t, w, schema.WorldNotReady, name, name+" exited with "+c.message+" during boot")
			assert.Equal(t, c.hintsAtJob, hintsAtJob(w.Aborts()[0]))
		})
	}
}

func TestAServiceWithARestartPolicyIsStartedAgainOnlyDuringBoot(t *testing.T) {
	// Its first start fails after a second, and it then has another program.
	failOnce := func(t *testing.T, then fake.Program) *fake.World {
		w := fake.NewWorld(t)
		w.Set("node", fake.Program{RunsFor: time.Second, Exit: fake.Failed})
		_, err := boot(t, w, system.Service{Name: "node", Restart: true})
		require.NoError(t, err)
		w.Set("node", then)
		return w
	}
	fake.Run(t, "it comes up", func(t *testing.T) {
		w := failOnce(t, fake.Program{RunsFor: 2 * time.Second, Exit: fake.Failed})
		time.Sleep(2 * time.Second)
		require.NoError(t, w.Cluster.Ready())
		assert.Empty(t, w.Aborts())
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"0s start node", "1s exit node boot", "1.1s start node", "3.1s exit node self"},
			startsAndExits(w))
	})
	fake.Run(t, "it is down when the boot ends", func(t *testing.T) {
		w := failOnce(t, fake.Program{})
		time.Sleep(1050 * time.Millisecond)
		assertReason(t, w.Cluster.Ready(), schema.WorldNotReady, "node", "node keeps exiting")
	})
	fake.Run(t, "it cannot start again", func(t *testing.T) {
		w := failOnce(t, fake.Program{StartError: errors.New("no such program")})
		time.Sleep(time.Minute)
		assertAborted(t, w, schema.WorldNotReady, "node", "starting node: no such program")
	})
}

func TestUntilTellsOfTheLastAttemptThatWasNotCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
		defer cancel()
		refusals := []error{errors.New("first"), errors.New("second"), errors.New("third")}
		attempts := 0
		err := cluster.Until(ctx, func() error {
			if !cluster.Sleep(ctx, time.Second) {
				return ctx.Err()
			}
			attempts++
			return refusals[attempts-1]
		})
		assert.EqualError(t, err, "second")
	})
}
