package docker

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/system"
)

func TestATagIsPulledWhenAnyOfItsServicesFindsItDue(t *testing.T) {
	t.Parallel()
	svc := system.Service{Image: "app", Pull: system.PullNever}
	daily := system.Service{Image: "app:latest", Pull: system.PullMissing, PullEvery: 24 * time.Hour}
	beside := func(other system.Service, tagged time.Time) system.PullPolicy {
		return policyOf(svc, []system.Service{svc, other}, tagged)
	}
	assert.Equal(t, system.PullAlways, beside(daily, time.Time{}))
	assert.Equal(t, system.PullAlways, beside(daily, time.Now().Add(-25*time.Hour)))
	assert.Equal(t, system.PullMissing, beside(daily, time.Now().Add(-time.Hour)))
	assert.Equal(t, system.PullAlways, beside(system.Service{Image: "app", Pull: system.PullAlways}, time.Now()))
	assert.Equal(t, system.PullNever, beside(system.Service{Image: "db", Pull: system.PullAlways}, time.Now()))
}
