package hunt

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/system"
)

func testOf(svc system.Service) *run.Test {
	svc.Name = "db"
	return &run.Test{
		System:   system.System{Services: []system.Service{svc}},
		Services: []run.Service{{Name: svc.Name, Way: svc.WayOn(system.Programs), Source: svc.Image}},
	}
}

func TestAnImageNeverStandsInForAnotherCommitsProgram(t *testing.T) {
	m := images{programs: map[string]bool{}}
	assert.NoError(t, m.admit(testOf(system.Service{Image: "db"})))
	assert.NoError(t, m.admit(testOf(system.Service{Image: "db", Program: "./db"})))
	assert.ErrorContains(t, m.admit(testOf(system.Service{Image: "db"})), "db would run from an image here")
}

func TestOnlyANamedImageOfTheSystemIsRefreshed(t *testing.T) {
	client := testOf(system.Service{Image: "db"})
	client.Services[0].StandIn = true
	for _, test := range []*run.Test{
		client, testOf(system.Service{Image: "db", Program: "./db"}), testOf(system.Service{Archive: "/db.tar"}),
	} {
		images{rebuilt: true}.refresh(test)
		assert.False(t, test.System.Services[0].Rebuilt)
	}
}

func TestATagIsAskedForAgainOnlyAfterABuildCommand(t *testing.T) {
	test := testOf(system.Service{Image: "db"})
	images{}.refresh(test)
	assert.False(t, test.System.Services[0].Rebuilt)
	images{rebuilt: true}.refresh(test)
	assert.True(t, test.System.Services[0].Rebuilt)
}
