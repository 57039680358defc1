package lock

import (
	"slices"
	"strconv"
	"time"

	"github.com/thesis/thesis/internal/prng"
)

const (
	// mostMisses is how many acquires in a row may come to nothing before a key in doubt is taken to be stuck.
	mostMisses = 4
	// One acquire in revisitOdds is of a key that was retired, whose tokens must still grow if it comes free.
	revisitOdds = 32
)

// key is what the clients know of one lock.
type key struct {
	name string
	// holders counts the clients that hold it, or are releasing it.
	holders int
	// granted says that it has been held, and doubted that it may be held by no client, for ever.
	granted, doubted bool
	// doubtedAt is the last time that there was cause for that.
	doubtedAt time.Time
	// misses counts the acquires since its last grant that came to nothing while no client held it.
	misses int
}

func (k *key) doubt() { k.doubted, k.doubtedAt = true, time.Now() }

// keys holds the locks k0, k1, …. It is not safe for concurrent use.
type keys struct {
	all    []*key
	byName map[string]*key
	active []*key
	// held has an entry for each hold, so a key stays contended while it is held, even if it has been retired.
	held []*key
	// retired holds the latest keys that were given up after they had been held.
	retired []*key
}

func newKeys(active int) *keys {
	k := &keys{byName: map[string]*key{}}
	// With one key, a long hold would keep every other client from any.
	for range max(active, 2) {
		k.active = append(k.active, k.fresh())
	}
	return k
}

func (k *keys) fresh() *key {
	made := &key{name: "k" + strconv.Itoa(len(k.all))}
	k.all, k.byName[made.name] = append(k.all, made), made
	return made
}

// pick favours the keys that are held, where a second holder shows at once.
func (k *keys) pick(rng *prng.Stream) *key {
	among := k.active
	switch {
	case rng.IntN(revisitOdds) == 0 && len(k.retired) > 0:
		among = k.retired
	case rng.IntN(3) == 0 && len(k.held) > 0:
		among = k.held
	}
	return among[rng.IntN(len(among))]
}

// pickFree picks an active key that no client holds, if there is one.
func (k *keys) pickFree(rng *prng.Stream) *key {
	free := slices.DeleteFunc(slices.Clone(k.active), func(a *key) bool { return a.holders > 0 })
	if len(free) == 0 {
		return k.pick(rng)
	}
	return free[rng.IntN(len(free))]
}

func (k *keys) grant(a *key) {
	a.holders, a.granted, a.misses = a.holders+1, true, 0
	k.held = append(k.held, a)
}

func (k *keys) letGo(a *key) {
	at := slices.Index(k.held, a)
	a.holders, k.held = a.holders-1, slices.Delete(k.held, at, at+1)
}

// miss notes an acquire that was refused or unknown.
func (k *keys) miss(a *key) {
	if !a.doubted || a.holders > 0 {
		return
	}
	if a.misses++; a.misses >= mostMisses && k.replace(a) && a.granted {
		k.retired = append(k.retired[max(0, len(k.retired)+1-2*len(k.active)):], a)
	}
}

// replace puts a new key in the place of one, and reports whether that was active.
func (k *keys) replace(a *key) bool {
	at := slices.Index(k.active, a)
	if at >= 0 {
		k.active[at] = k.fresh()
	}
	return at >= 0
}
