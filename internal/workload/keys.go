package workload

import (
	"encoding/json"
	"strconv"
	"sync"

	"github.com/thesis/thesis/internal/prng"
)

// ProbeKey is outside the keyspace, and so outside the history.
const ProbeKey = "probe"

// Keyspace holds the keys k0, k1, …: the newest are active, and the older ones
// are retired, never written again but still read. It is safe for concurrent use,
// and a generator that embeds it has its Retire.
type Keyspace struct {
	mu     sync.Mutex
	all    []string
	active int
	// fresh is the key whose write was acknowledged last.
	fresh string
	// last is the latest of the unique values.
	last int64
}

// NewKeyspace returns a keyspace in which so many keys are active.
func NewKeyspace(active int) *Keyspace {
	k := &Keyspace{active: active}
	k.grow(active)
	k.fresh = k.all[0]
	return k
}

func (k *Keyspace) grow(n int) {
	for range n {
		k.all = append(k.all, "k"+strconv.Itoa(len(k.all)))
	}
}

// Retire replaces the older half of the active keys.
func (k *Keyspace) Retire() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.grow((k.active + 1) / 2)
}

// ToWrite picks an active key.
func (k *Keyspace) ToWrite(rng *prng.Stream) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.all[len(k.all)-1-rng.IntN(k.active)]
}

// ToRead favours the key just written, where a stale answer shows at once.
func (k *Keyspace) ToRead(rng *prng.Stream) string {
	choice := rng.IntN(3)
	if choice == 1 {
		return k.ToWrite(rng)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if choice == 0 {
		return k.fresh
	}
	return k.all[rng.IntN(len(k.all))]
}

// Acknowledge notes that a write to a key succeeded.
func (k *Keyspace) Acknowledge(key string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if key != ProbeKey {
		k.fresh = key
	}
}

// Unique returns an integer, as JSON, that nothing has written yet. Unless perKey is 0, each
// perKey of them make way for a new key, so that no collection grows long.
func (k *Keyspace) Unique(perKey int64) json.RawMessage {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.last++; perKey > 0 && k.last%perKey == 0 {
		k.grow(1)
	}
	return strconv.AppendInt(nil, k.last, 10)
}

// Each returns a request for every key that was ever active.
func (k *Keyspace) Each(request func(key string) Request) (all []Request) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, key := range k.all {
		all = append(all, request(key))
	}
	return all
}
