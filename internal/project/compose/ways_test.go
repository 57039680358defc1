package compose

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

// fromImages is a system on the embedded backend's refusal, if some of its services pass over their programs.
func fromImages(sys system.System, names ...string) error {
	sys.Services = slices.Clone(sys.Services)
	for i, svc := range sys.Services {
		if slices.Contains(names, svc.Name) {
			sys.Services[i].Program = ""
		}
	}
	return sys.Unmet(onEmbedded)
}

func TestAMistakeCountsOnlyWhereItsProgramOrImageIsUsed(t *testing.T) {
	sys := load(t, `services:
  base: {image: base, build: ./gone, x-thesis: {program: x}}
  alias: {image: base, scale: 2, x-thesis: {program: x}}
  built: {build: {dockerfile_inline: FROM base}, x-thesis: {program: x}}
  other: {image: x}
`)
	assert.NoError(t, fromImages(sys))
	for _, name := range []string{"base", "alias-2", "built"} {
		assert.ErrorContains(t, fromImages(sys, name), "service base: the build context gone does not exist", name)
	}

	sys = load(t, `services:
  a: {image: x, x-thesis: {program: x}, depends_on: {b: {condition: service_healthy}}}
  b: {image: x, x-thesis: {program: x}}
`)
	assert.ErrorContains(t, fromImages(sys, "a"), "it has no health check")
	assert.NoError(t, fromImages(sys, "b"), "its image may have one")
}

func TestAVariableMustSwitchAServiceInTheWayThatItRuns(t *testing.T) {
	sys, err := Load(t.Context(), Options{Env: map[string]string{"V": "2", "W": "3"}, NeedsEnv: true, Dir: project(t, `
services:
  a: {image: x, command: [$W], x-thesis: {program: x-$V}}
  b: {image: "x:$V", x-thesis: {program: x}}
`)})
	require.NoError(t, err)
	assert.NoError(t, fromImages(sys))
	assert.NoError(t, fromImages(sys, "a", "b"))
	assert.ErrorContains(t, fromImages(sys, "a"), "the variable V, which changes nothing while a runs from its image")
}

func TestRequiresIsCheckedAndIsInNoDigest(t *testing.T) {
	sys := load(t, "services: {a: {image: x, x-thesis: {program: sh, requires: db}}}")
	assert.Equal(t, []string{"db"}, sys.Services[0].Requires)
	assert.NotContains(t, asText(sys.Essence()), "db")
	for _, keys := range []string{"requires: db", "program: sh, requires: [bin/db]"} {
		_, err := Load(t.Context(), Options{Dir: project(t, "services: {a: {image: x, x-thesis: {"+keys+"}}}")})
		assert.ErrorContains(t, err, "is not what a program can require", keys)
	}
}
