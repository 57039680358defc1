package plan_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/run/plan"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

func planner(t *testing.T, services ...string) (*plan.Planner, error) {
	p, err := project.Load("testdata")
	require.NoError(t, err)
	sys := system.System{Services: []system.Service{{Name: "init", Job: true}}}
	for _, name := range services {
		sys.Services = append(sys.Services, system.Service{Name: name})
	}
	return p.Planner(p.Profiles["default"], sys)
}

func resolve(t *testing.T, seed int64, texts ...string) ([]schema.Fault, error) {
	pl, err := planner(t, "e1", "e2", "e3", "n1", "n2", "n3")
	require.NoError(t, err)
	faults := make([]plan.Fault, len(texts))
	for i, text := range texts {
		faults[i], err = plan.ParseFault(text, "test")
		require.NoError(t, err)
	}
	return pl.Resolve(faults, seed)
}

// If this fails, every stored world has been renamed. The file may never change.
func TestASeedGivesTheSameBytesForever(t *testing.T) {
	pl, err := planner(t, "e1", "e2", "e3", "n1", "n2", "n3")
	require.NoError(t, err)
	w, err := pl.World(42, 2)
	require.NoError(t, err)
	got, err := schema.Canonical(w)
	require.NoError(t, err)
	want, err := os.ReadFile("testdata/golden.thesis")
	require.NoError(t, err)
	assert.Equal(t, string(want), string(got))

	other, err := pl.World(42, 3)
	require.NoError(t, err)
	assert.NotEqual(t, w.Seed, other.Seed)
}

func TestDrawsVaryAndAvoidWhatIsHeld(t *testing.T) {
	drawn := map[string]bool{}
	for seed := range int64(50) {
		faults, err := resolve(t, seed, "proc.pause(any(1))@1s..3s", "proc.kill(n2)@2s..4s")
		require.NoError(t, err)
		drawn[faults[0].Services[0]] = true
	}
	assert.Equal(t, map[string]bool{"n1": true, "n3": true}, drawn)
}

func TestFaultsThatCannotWorkAreRefused(t *testing.T) {
	for says, texts := range map[string][]string{
		`called "n4"`:                {"proc.kill(n4)@1s..2s"},
		`called "init"`:              {"proc.kill(init)@1s..2s"},
		`did you mean "role:leader"`: {"proc.kill(leader)@1s..2s"},
		`no group is called "dsc"`:   {"proc.kill(minority(dsc))@1s..2s"},
		"no any(4) among 3":          {"proc.kill(any(4))@1s..2s"},
		"not on a link":              {"proc.kill(n1->n2)@1s..2s"},
		"needs two services":         {"net.partition(n1<->n1)@1s..2s"},
		"its own direction":          {"net.partition(n1->n2, direction=in)@1s..2s"},
		"it overlaps":                {"proc.kill(n1)@1s..3s", "proc.pause(all)@2s..4s"},
	} {
		_, err := resolve(t, 1, texts...)
		assert.ErrorContains(t, err, says)
	}
	_, err := resolve(t, 1, "proc.kill(n1)@1s..2s", "proc.pause(all)@2s..4s")
	assert.NoError(t, err, "windows that only touch do not overlap")
}

func TestNodesMustBeServices(t *testing.T) {
	_, err := planner(t, "e1", "e2", "e3", "n1", "n2", "node3")
	assert.ErrorContains(t, err, `thesis.yaml:2: the Compose file has no service "n3"`)
}
