// Package lock checks that a lock has one holder at a time, and that its fencing tokens only grow.
package lock

import (
	"fmt"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// The classes of violation.
const (
	// TwoHolders: neither of two holds can have ended before the other was granted.
	TwoHolders = "two-holders"
	// StaleToken: a hold has a lower token than one before it.
	StaleToken = "stale-token"
	// RepeatedToken: two holds have one token.
	RepeatedToken = "repeated-token"
)

const (
	acquire = "acquire"
	release = "release"
	// heldError is how a client that knows the word says that a lock has another holder.
	heldError = "held"
)

// Oracle is this model's oracle.
var Oracle = definition.OfHistory("lock", check, "lock")

type options struct {
	definition.Options
	Lease lease `json:"lease"`
}

// lease is how long after its acquire was invoked a hold is owed. If it is 0, a hold lasts until its release.
type lease time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *lease) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(string(text))
	if len(text) > 0 && (err != nil || d <= 0) {
		return fmt.Errorf("lease is a duration above 0s, not %.40q", text)
	}
	*l = lease(d)
	return nil
}

// checker holds what the keys of a history share.
type checker struct {
	lease time.Duration
	// saysHeld is set if the client tells a lock that is held from other refusals.
	saysHeld bool
	// compared is set if some lock gave two tokens.
	compared bool
	// One violation of each class, if there is any.
	overlap, stale, repeated *oracle.Finding
	// excused tells of two holds at once that a stray release may explain.
	excused *oracle.Finding
	tally
}

func check(h definition.History, o options) (oracle.Finding, error) {
	groups, err := history.ByKey(h.Ops)
	if err != nil {
		return oracle.Finding{}, err
	}
	c := &checker{lease: time.Duration(o.Lease)}
	if err := checkTimes(h, c.lease); err != nil {
		return oracle.Finding{}, err
	}
	c.saysHeld = slices.ContainsFunc(h.Ops, func(op *history.Op) bool {
		return op.F == acquire && op.Error == heldError
	})
	for _, ops := range groups {
		k, err := newKey(ops, c.lease)
		if err != nil {
			return oracle.Finding{}, err
		}
		c.judge(k)
	}
	var wrong history.Violations
	for _, f := range []*oracle.Finding{c.overlap, c.stale, c.repeated} {
		wrong.Add(f)
	}
	switch {
	case wrong != nil:
		return *wrong.Finding(), nil
	case c.excused != nil:
		return *c.excused, nil
	case c.contended == 0 && h.Foreign && c.compared:
		// Its tokens were put to the test. The clients of a world must contend as well.
		f := c.passed()
		f.Tolerated = append(f.Tolerated, oracle.Note{Kind: "uncontended", Text: c.uncontended().Message})
		return f, nil
	case c.contended == 0:
		return c.uncontended(), nil
	}
	return c.passed(), nil
}

func (c *checker) judge(k *key) {
	first, second := k.overlap()
	overlapped := first != nil
	if k.allowStrays() && overlapped {
		if c.excused == nil {
			c.excused = excused(first, second)
		}
		first, second = k.overlap()
	}
	if first != nil && c.overlap == nil {
		c.overlap = twoHolders(first, second, c.lease)
	}
	rising := k.byToken()
	c.compared = c.compared || len(rising) > 1
	if earlier, later := stale(rising, overlapped); earlier != nil && c.stale == nil {
		c.stale = staleToken(earlier, later)
	}
	if earlier, later := repeated(rising); earlier != nil && c.repeated == nil {
		c.repeated = repeatedToken(earlier, later)
	}
	c.count(k, c.saysHeld)
}
