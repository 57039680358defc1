package counter

import (
	"cmp"
	"fmt"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// tally counts what a history put to the test, and what it let pass.
type tally struct {
	reads, stale, excess, unknownAdds int64
	// Each acknowledged add is one of these: its key's closing read could have shown a loss, or adds of
	// unknown outcome could have hidden that from it, or it began too soon.
	sighted, hidden, unread              int64
	firstStale, firstExcess, firstHidden *history.Op
	// differing counts the final reads that differ from the one before, with no add in between.
	differing      int64
	firstDiffering [2]*history.Op
}

// cover counts the acknowledged adds of a key by what its closing read, if any, can have shown of them.
func (c *checker) cover(k *key, last *closing) {
	read := 0
	if last != nil {
		read = last.acks
	}
	if c.unread += int64(len(k.acks) - read); read < len(k.acks) && c.needsFinals && c.open == nil {
		c.open = &oracle.Finding{Status: oracle.Unknown, Message: fmt.Sprintf(
			"No final read began after the add of %d%s (#%d), so whether it was kept is not known.",
			k.acks[read].n, k.acks[read].OnKey(), k.acks[read].Invoke)}
	}
	switch {
	case read == 0:
	// Without any acknowledged add it would still be allowed, and the others alone can have made it what it is.
	case last.allows(last.read.n-last.owed) && last.allows(last.read.n+last.owed) && len(k.adds) > len(k.acks):
		c.hidden, c.firstHidden = c.hidden+int64(read), cmp.Or(c.firstHidden, last.read.Op)
	default:
		c.sighted += int64(read)
	}
}

// blind says why a loss could not have been seen, or is nil.
func (t tally) blind() *oracle.Finding {
	switch {
	case t.hidden > t.sighted:
		return &oracle.Finding{Status: oracle.Unknown, Message: fmt.Sprintf(
			"So many adds had an unknown outcome that reads such as #%d%s could not have shown "+
				"the loss of all that was acknowledged: %s of %d.",
			t.firstHidden.Invoke, t.firstHidden.OnKey(), history.Counted(t.hidden, "add"), t.hidden+t.sighted)}
	case t.sighted == 0:
		return &oracle.Finding{
			Status:  oracle.Unknown,
			Message: "No read succeeded after an acknowledged add, so a loss could not have been seen.",
		}
	}
	return nil
}

// passed says what held, and what was let pass.
func (c *checker) passed() *oracle.Finding {
	f := &oracle.Finding{Status: oracle.OK}
	const seen = " between what was acknowledged and what was attempted, over %s and %s."
	if f.Message = "Every read lay"; c.eventual {
		f.Message = "Every final read lay"
	}
	f.Message += fmt.Sprintf(seen, history.Counted(c.sighted+c.hidden, "acknowledged add"),
		history.Counted(c.reads, "read"))
	if c.lastIsFinal {
		f.Message += " No read is marked final, so only the last had to count them all."
	}
	tolerate := func(kind string, count int64, noun, what string) {
		if count > 0 {
			f.Tolerated = append(f.Tolerated,
				oracle.Note{Kind: kind, Count: count, Text: history.Counted(count, noun) + what})
		}
	}
	if c.firstStale != nil {
		tolerate("stale-reads", c.stale, "read", fmt.Sprintf(
			" lacked an acknowledged add, such as #%d%s; `consistency: linearizable` makes that a FAIL.",
			c.firstStale.Invoke, c.firstStale.OnKey()))
	}
	if c.firstExcess != nil {
		tolerate("excess-reads", c.excess, "read", fmt.Sprintf(
			" counted more than had been attempted, such as #%d%s; `consistency: linearizable` makes that a FAIL.",
			c.firstExcess.Invoke, c.firstExcess.OnKey()))
	}
	if a, b := c.firstDiffering[0], c.firstDiffering[1]; a != nil {
		tolerate("final-reads-differ", c.differing, "final read", fmt.Sprintf(
			" differed from the one before, such as #%d%s, which returned %s after #%d returned %s; "+
				"each may count or lack an add that was in doubt.", b.Invoke, b.OnKey(), b.Value, a.Invoke, a.Value))
	}
	tolerate("unknown-adds", c.unknownAdds, "add", " had an unknown outcome, and could hide a loss of the same amount.")
	tolerate("hidden-adds", c.hidden, "acknowledged add", " could have been lost unseen among the unknown ones.")
	tolerate("unread-adds", c.unread, "acknowledged add", " had no read that began later.")
	f.Tolerated = append(f.Tolerated, c.promise.Notes()...)
	return f
}
