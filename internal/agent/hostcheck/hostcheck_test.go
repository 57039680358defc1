package hostcheck

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAKindAddsTheCheckOfWhatItNeeds(t *testing.T) {
	assert.Equal(t, []string{"service", "fabric"}, For("net.loss", "mem.limit"))
	assert.Equal(t, []string{"service", "fabric", "disk"}, For("disk.power", "disk.full"))
	assert.Equal(t, []string{"service", "fabric", "clock", "disk"}, For("disk.corrupt", "clock.drift"))
}
