package fabric

import (
	"time"

	"github.com/thesis/thesis/internal/prng"
)

// Always is a share of all packets. Shares are in parts per million.
const Always = 1_000_000

// Impairment decides the fate of each packet on a link.
type Impairment interface {
	decide(t *track, size int, now time.Time) fate
}

// fate's zero value lets a packet pass untouched.
type fate struct {
	drop bool
	// repeat lets the packet pass, so that wait applies to its copy.
	repeat bool
	wait   time.Duration
}

// track is what an impairment remembers of one stream of packets.
type track struct {
	rng *prng.Stream
	// last is when the latest packet is due.
	last time.Time
}

func (t *track) draws(share int64) bool { return int64(t.rng.IntN(Always)) < share }

// upTo draws a duration from 0 to most.
func (t *track) upTo(most time.Duration) time.Duration {
	return time.Duration(t.rng.IntN(int(most.Microseconds())+1)) * time.Microsecond
}

// Loss drops a share of the packets.
type Loss struct{ Share int64 }

func (l Loss) decide(t *track, _ int, _ time.Time) fate { return fate{drop: t.draws(l.Share)} }

// Latency holds each packet for Delay and up to Jitter more, and keeps their order.
type Latency struct{ Delay, Jitter time.Duration }

func (l Latency) decide(t *track, _ int, now time.Time) fate {
	wait := max(l.Delay+t.upTo(l.Jitter), t.last.Sub(now))
	t.last = now.Add(wait)
	return fate{wait: wait}
}

// Reorder holds a share of the packets for up to By, while the others pass.
type Reorder struct {
	Share int64
	By    time.Duration
}

func (r Reorder) decide(t *track, _ int, _ time.Time) fate {
	if !t.draws(r.Share) {
		return fate{}
	}
	return fate{wait: t.upTo(r.By)}
}

// Duplicate sends a share of the packets again, After the first time.
type Duplicate struct {
	Share int64
	After time.Duration
}

func (d Duplicate) decide(t *track, _ int, _ time.Time) fate {
	if !t.draws(d.Share) {
		return fate{}
	}
	return fate{repeat: true, wait: d.After}
}

// Bandwidth sends packets one after another at Rate bits a second, and drops
// those that would wait longer than Queue for their turn.
type Bandwidth struct {
	Rate  int64
	Queue time.Duration
}

// Takes returns how long it takes to send IP packets of so many bytes.
func (b Bandwidth) Takes(size int) time.Duration {
	return time.Duration(size) * 8 * time.Second / time.Duration(b.Rate)
}

func (b Bandwidth) decide(t *track, size int, now time.Time) fate {
	backlog := max(0, t.last.Sub(now))
	if backlog > b.Queue {
		return fate{drop: true}
	}
	wait := backlog + b.Takes(size)
	t.last = now.Add(wait)
	return fate{wait: wait}
}
