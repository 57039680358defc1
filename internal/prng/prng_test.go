package prng

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheStreamIsSplitMix64(t *testing.T) {
	s := &Stream{}
	assert.Equal(t, []uint64{0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4}, []uint64{s.Uint64(), s.Uint64()})
}

func TestChooseDrawsEverySubset(t *testing.T) {
	seen := map[[2]int]bool{}
	for n := range 100 {
		seen[[2]int(Choose(New(1, "test", n), []int{1, 2, 3}, 2))] = true
	}
	assert.Len(t, seen, 6)
}
