package sample

import (
	"math/rand/v2"
	"strconv"

	"github.com/thesis/thesis/pkg/oracle"
)

// Locks is a service of fenced locks. A release names its token, so any client may send it.
type Locks struct {
	last int
	// holders has the token of each lock that is held, or 0.
	holders [8]int
	// asked counts the requests, and since holds that count at each lock's grant.
	asked int
	since [8]int
}

// Ask implements System.
func (l *Locks) Ask(rng *rand.Rand) (f, key string, value any) {
	const heldFor = 16
	at := rng.IntN(len(l.holders))
	if l.asked++; l.holders[at] != 0 && l.asked-l.since[at] > heldFor {
		return "release", "k" + strconv.Itoa(at), l.holders[at]
	}
	return "acquire", "k" + strconv.Itoa(at), nil
}

// Apply implements System.
func (l *Locks) Apply(f, key string, value any) (any, bool) {
	switch at := key[1] - '0'; {
	case f == "acquire" && l.holders[at] == 0:
		l.last++
		l.holders[at], l.since[at] = l.last, l.asked
		return l.last, true
	case f == "release" && l.holders[at] == value:
		l.holders[at] = 0
		return value, true
	}
	return nil, false
}

// Lock makes a valid history of n operations on locks.
func Lock(n int) []oracle.Record {
	return Record(Shape{Seed: 1, Ops: n, Clients: 20, Info: 0.05}, &Locks{})
}
