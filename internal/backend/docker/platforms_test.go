package docker

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/system"
)

func TestAPlatformComesFromTheServiceOrElseTheEnvironment(t *testing.T) {
	t.Setenv(platformVariable, "linux/386")
	services := []system.Service{{}, {Platform: "linux/arm/v7"}}
	require.NoError(t, choosePlatforms(services))
	assert.Equal(t, []system.Service{{Platform: "linux/386"}, {Platform: "linux/arm/v7"}}, services)

	assert.ErrorContains(t, choosePlatforms([]system.Service{{Origin: "compose.yaml:3", Platform: "a b"}}),
		`compose.yaml:3: "a b" is not a platform`)
	t.Setenv(platformVariable, "a b")
	assert.ErrorContains(t, choosePlatforms(make([]system.Service, 1)), platformVariable+": ")
}

func TestABuiltImageOfAnotherPlatformIsRefused(t *testing.T) {
	t.Parallel()
	settle := func(has, asked string) error {
		services := []system.Service{{Name: "a", Build: &system.Build{}, Platform: asked}}
		images := map[string]engine.Image{"a": {Platform: has}}
		return settlePlatforms(t.Context(), nil, services, images, func(string) {})
	}
	assert.ErrorContains(t, settle("", "linux/s390x"), "its image is for "+engine.OwnPlatform+", not for linux/s390x")
	assert.Error(t, settle("linux/arm/v7", "linux/arm/v6"))
	for _, fit := range [][2]string{
		{"", engine.OwnPlatform}, {"linux/s390x", ""}, {"linux/arm64/v8", "linux/aarch64"},
		{"linux/arm", "linux/arm/v6"},
	} {
		assert.NoError(t, settle(fit[0], fit[1]), fit)
	}
}
