package system

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestDockersTimes(t *testing.T) {
	const s = time.Second
	for pace, want := range map[HealthPace][]time.Duration{
		{}:                             {30 * s, 60 * s, 90 * s},
		{Interval: 10 * s, Retries: 1}: {10 * s},
		{Interval: 10 * s, StartPeriod: 7 * s, Retries: 2}:     {5 * s, 10 * s, 20 * s},
		{StartPeriod: 2 * s, StartInterval: 1 * s, Retries: 2}: {1 * s, 2 * s, 32 * s},
	} {
		var checks []time.Duration
		for at := pace.After(0); at <= pace.Unhealthy(); at = pace.After(at) {
			checks = append(checks, at)
		}
		assert.Equal(t, want, checks, "%+v", pace)
	}
	assert.Equal(t, HealthPace{1, 2, 3, 4, true},
		HealthPace{Interval: 1, Retries: 4, SlowStart: true}.Or(HealthPace{9, 2, 3, 9, false}))
}
