package workload

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/prng"
)

// write sends so many writes, and counts those of each key.
func write(k *Keyspace, n int) map[string]int {
	rng, counts := prng.New(1, "test", 0), map[string]int{}
	for range n {
		key := k.ToWrite(rng)
		k.Unique(key)
		counts[key]++
	}
	return counts
}

func keysOf(counts map[string]int) []string { return slices.Sorted(maps.Keys(counts)) }

func TestAtEveryFreezeSomeKeysStayContendedAndSomeAreFrozen(t *testing.T) {
	for keys := 1; keys <= 9; keys++ {
		for _, catches := range []int{0, 1, keys + 1} {
			k, frozen := NewKeyspace(keys, 0), map[string]bool{}
			before := write(k, 500)
			for range 5 {
				k.Freeze(keysOf(before)[:min(catches, len(before))])
				after, contended, wereFrozen := write(k, 500), 0, len(frozen)
				for key := range after {
					require.False(t, frozen[key], "%s was written again", key)
				}
				for key := range before {
					if after[key] > 0 {
						contended++
					} else {
						frozen[key] = true
					}
				}
				setting := fmt.Sprint(keys, " keys, ", catches, " caught")
				require.Equal(t, max(keys, 2)/2, contended, setting)
				require.Greater(t, len(frozen), wereFrozen, setting)
				require.Len(t, after, max(keys, 2), setting)
				before = after
			}
		}
	}
}

func TestACaughtKeyIsFavouredAndThenFrozenFirst(t *testing.T) {
	k := NewKeyspace(8, 0)
	write(k, 500)
	k.Freeze([]string{"k2", "k2", "no such key"})
	during := write(k, 1000)
	assert.Equal(t, []string{"k10", "k11", "k2", "k5", "k6", "k7", "k8", "k9"}, keysOf(during))
	assert.Greater(t, during["k2"], 500)
	k.Freeze(nil)
	assert.NotContains(t, write(k, 1000), "k2")
}

func TestTheOnlyKeyThatWasWrittenIsFrozenUnlessItWasCaught(t *testing.T) {
	for _, caught := range [][]string{nil, {"k1"}} {
		k := NewKeyspace(2, 0)
		k.Unique("k1")
		k.Freeze(caught)
		after := write(k, 100)
		assert.Contains(t, after, "k0")
		assert.Equal(t, caught != nil, after["k1"] > 0)
	}
}

func TestAKeyIsFrozenWhenItIsFullAndNotWhileItRefuses(t *testing.T) {
	k := NewKeyspace(2, 10)
	for range 10 {
		k.Unique("k0")
		k.Acknowledge("k0")
		k.Unique("k1")
	}
	assert.Equal(t, []string{"k1", "k2"}, keysOf(write(k, 20)))
	for range 10 * triesPerWrite {
		k.Unique("k1")
	}
	assert.NotContains(t, write(k, 20), "k1", "writes whose outcome is unknown may have filled it")
}
