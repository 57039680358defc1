package hunt

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

func testOf(svc system.Service) *run.Test {
	svc.Name = "db"
	return &run.Test{
		System:   system.System{Services: []system.Service{svc}},
		Services: []run.Service{{Name: svc.Name, Way: svc.WayOn(system.Programs), Source: svc.Image}},
	}
}

func TestANamedImageNeverStandsInForAnotherCommitsProgram(t *testing.T) {
	m := images{programs: map[string]bool{}}
	assert.NoError(t, m.admit(testOf(system.Service{Image: "db"})))
	assert.NoError(t, m.admit(testOf(system.Service{Image: "db", Program: "./db"})))
	assert.NoError(t, m.admit(testOf(system.Service{Image: "db", Build: &system.Build{}})))
	assert.NoError(t, m.admit(testOf(system.Service{Archive: "/db.tar"})))
	assert.ErrorContains(t, m.admit(testOf(system.Service{Image: "db"})), "its image db is not this commit's")
}

func TestATagIsAskedForAgainAfterEachBuildUnlessItCannotBe(t *testing.T) {
	m, test := images{unasked: map[string]bool{}}, testOf(system.Service{Image: "db"})
	every := func() time.Duration { m.refresh(test); return test.System.Services[0].PullEvery }
	assert.Zero(t, every())
	m.rebuilt = true
	assert.NotZero(t, every())
	assert.False(t, m.stopAsking(test, nil))
	assert.False(t, m.stopAsking(test, schema.HostError.Reason("full").At("db")))
	unavailable := schema.ImageUnavailable.Reason("no answer").At("db")
	assert.True(t, m.stopAsking(test, unavailable))
	assert.Zero(t, every())
	assert.False(t, m.stopAsking(test, unavailable))
}
