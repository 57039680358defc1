package workload

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/thesis/thesis/internal/prng"
)

// probeKey is outside the keyspace, and so outside the history.
const probeKey = "probe"

// keyspace holds the keys k0, k1, …: the newest are active, and the older ones
// are retired, never written again but still read.
type keyspace struct {
	all    []string
	active int
	// fresh is the key whose write was acknowledged last.
	fresh string
}

func newKeyspace(active int) keyspace {
	k := keyspace{active: active}
	k.grow(active)
	k.fresh = k.all[0]
	return k
}

func (k *keyspace) grow(n int) {
	for range n {
		k.all = append(k.all, "k"+strconv.Itoa(len(k.all)))
	}
}

// retire replaces the older half of the active keys.
func (k *keyspace) retire() { k.grow((k.active + 1) / 2) }

func (k *keyspace) toWrite(rng *prng.Stream) string { return k.all[len(k.all)-1-rng.IntN(k.active)] }

// toRead favours the key just written, where a stale answer shows at once.
func (k *keyspace) toRead(rng *prng.Stream) string {
	switch rng.IntN(3) {
	case 0:
		return k.fresh
	case 1:
		return k.toWrite(rng)
	}
	return k.all[rng.IntN(len(k.all))]
}

// age makes way for a new key at every so many writes, so that no value grows long.
func (k *keyspace) age(writes, every int64) {
	if writes%every == 0 {
		k.grow(1)
	}
}

func accessOfKey(f, key string, _ json.RawMessage) (reads, writes []string) {
	if f == "read" {
		return []string{key}, nil
	}
	return nil, []string{key}
}

func (k *keyspace) list() []string { return slices.Clone(k.all) }
