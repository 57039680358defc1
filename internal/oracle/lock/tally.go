package lock

import (
	"fmt"
	"math"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// tally counts what a history put to the test, and what it let pass.
type tally struct {
	holds, tokens int64
	// contended counts the acquires that met a certain hold of another process, and were refused or kept waiting.
	contended int64
	// expired counts the holds whose lease may have run out before they were granted.
	expired                              int64
	unknown, renewed, doubted, untokened sightings
	// unfreed counts the releases after which a lock was only refused.
	unfreed sightings
}

// sightings counts the operations to which one thing happened.
type sightings struct {
	count int64
	first *history.Op
}

func (s *sightings) see(op *history.Op, happened bool) {
	if !happened {
		return
	}
	if s.count++; s.first == nil || op.Invoke < s.first.Invoke {
		s.first = op
	}
}

func (t *tally) count(k *key, saysHeld bool) {
	var certain []*hold
	quickest := int64(math.MaxInt64)
	for _, h := range k.granted {
		t.holds, quickest = t.holds+1, min(quickest, h.End-h.Start)
		if h.token != nil {
			t.tokens++
		}
		if k.expired(h, h.End) {
			t.expired++
		} else if h.until > h.Return {
			certain = append(certain, h)
		}
		t.untokened.see(h.Op, h.token == nil)
		t.renewed.see(h.Op, h.renews != nil)
		t.doubted.see(h.Op, h.stray != nil)
	}
	last := k.unfreed(saysHeld)
	t.unfreed.see(last, last != nil)
	// next is the first certain hold that had not ended when the operation was invoked.
	next := 0
	for _, op := range k.ops {
		t.unknown.see(op, op.Type == oracle.Info)
		for next < len(certain) && certain[next].until < op.Invoke {
			next++
		}
		refused := isRefusal(op, saysHeld)
		if op.F != acquire || !refused && op.Type != oracle.Ok {
			continue
		}
		for _, h := range certain[next:min(next+holdsTried, len(certain))] {
			if h.Process != op.Process && h.Return < op.Return &&
				(refused && k.refusedDuring(op, h) || !refused && k.waitedFor(op, h, quickest)) {
				t.contended++
				break
			}
		}
	}
}

func isRefusal(op *history.Op, saysHeld bool) bool {
	return op.F == acquire && op.Type == oracle.Fail && (!saysHeld || op.Error == heldError)
}

// leastRefusals is how often a lock that nobody holds must be refused for a PASS to tell of it.
const leastRefusals = 3

// unfreed returns the successful release of a key's last hold, if the key was refused again and again from then on.
func (k *key) unfreed(saysHeld bool) *history.Op {
	if len(k.granted) == 0 {
		return nil
	}
	last, refusals := k.granted[len(k.granted)-1], 0
	if last.release == nil || last.release.Type != oracle.Ok {
		return nil
	}
	for _, op := range k.ops {
		if op.F == acquire && op.Type == oracle.Info && op.Return > last.Invoke {
			return nil
		} else if isRefusal(op, saysHeld) && op.Invoke > last.release.Return {
			refusals++
		}
	}
	if refusals < leastRefusals {
		return nil
	}
	return last.release
}

// holdsTried is how many holds one acquire is compared with. It keeps the work linear, and can only lower the count.
const holdsTried = 4

// refusedDuring reports whether a refusal would have been a violation, had it been a grant.
func (k *key) refusedDuring(op *history.Op, h *hold) bool {
	return op.Return < h.until && !k.expired(h, op.End) && !k.expired(&hold{Op: op}, h.End)
}

// waitedFor reports whether an acquire that was granted in the end had been open, while
// a hold was certain, for as long as the quickest grant took.
func (k *key) waitedFor(op *history.Op, h *hold, quickest int64) bool {
	ended := op.End
	if h.release != nil {
		ended = min(ended, h.release.Start)
	}
	if k.expired(h, ended) {
		ended = h.Start + int64(k.lease)
	}
	return ended-max(op.Start, h.End) >= quickest
}

func (c *checker) uncontended() oracle.Finding {
	message := "No acquire was refused or kept waiting while another process certainly held the lock, " +
		"so two holders could not have been seen."
	if c.expired > 0 {
		message += fmt.Sprintf(" Of %s, %d took longer than the lease of %s.",
			history.Counted(c.holds, "grant"), c.expired, c.lease)
	}
	if c.doubted.count > 0 {
		message += fmt.Sprintf(" A stray release may have ended %s.", history.Counted(c.doubted.count, "hold"))
	}
	return oracle.Finding{Status: oracle.Unknown, Message: message}
}

// passed says what held, and what was let pass.
func (c *checker) passed() oracle.Finding {
	f := oracle.Finding{Status: oracle.OK, Message: fmt.Sprintf(
		"No lock had two holders at once, over %s and %s that met one.",
		history.Counted(c.holds, "hold"), history.Counted(c.contended, "acquire"))}
	tolerate := func(s sightings, kind, noun, what string) {
		if s.count > 0 {
			f.Tolerated = append(f.Tolerated, oracle.Note{Kind: kind, Count: s.count, Text: fmt.Sprintf(
				"%s, such as #%d%s, %s.", history.Counted(s.count, noun), s.first.Invoke, s.first.OnKey(), what)})
		}
	}
	if c.tokens == 0 {
		f.Tolerated = append(f.Tolerated,
			oracle.Note{Kind: "no-tokens", Text: "No acquire returned a token, so fencing was not tested."})
	} else {
		f.Message += " Tokens only grew."
		tolerate(c.untokened, "no-token", "acquire", "returned no token, though others did")
	}
	tolerate(c.unknown, "unknown", "operation", "had an unknown outcome")
	tolerate(c.renewed, "reentrant", "acquire", "succeeded for a process that had not released the lock")
	tolerate(c.doubted, "stray-release", "hold", "may have been ended by a release that was meant for another")
	tolerate(c.unfreed, "never-freed", "release",
		"succeeded, and yet the lock was only refused from then on; `require.recovery` tests for that")
	if c.expired > 0 {
		f.Tolerated = append(f.Tolerated, oracle.Note{Kind: "late-grant", Count: c.expired, Text: fmt.Sprintf(
			"%s took longer than the lease of %s, and so gave no certain hold.",
			history.Counted(c.expired, "acquire"), c.lease)})
	}
	return f
}
