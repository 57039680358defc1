package client

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestALeaseIsNeverRoundedDown(t *testing.T) {
	for lease, want := range map[time.Duration]int64{0: 0, 1: 1, time.Second: 1, time.Second + 1: 2} {
		assert.Equal(t, want, WholeUnits(lease, time.Second), lease)
	}
}
