package docker

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/system"
)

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
