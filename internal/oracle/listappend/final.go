package listappend

import (
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// lostAppend finds an acknowledged append that a later read, marked final, lacks.
// Such a read is made once the system has caught up, so no level excuses it.
func (c *checker) lostAppend(k *key, writers map[string]int32) *oracle.Finding {
	for _, r := range k.reads {
		final := c.txns[r.txn]
		if !c.isFinal(final) {
			continue
		}
		held := make([]bool, len(k.appends))
		for v := range history.Elements(r.value) {
			if i, written := writers[string(v)]; written {
				held[i] = true
			}
		}
		for i, w := range k.appends {
			if txn := c.txns[w.txn]; !held[i] && txn.Deadline() < final.Invoke {
				return c.violation(LostAppend, []int32{w.txn, r.txn}, history.Order(txn, final, "rt",
					"#%d appended %s to key %s, and finished before the final read #%d began.",
					txn.Invoke, history.Brief(w.value), k, final.Invoke), c.saw(k, r, w.value))
			}
		}
	}
	return nil
}

// lostAfterSight does the same for a transaction of unknown outcome. Once a read
// has held any of its appends it had committed, or that read was dirty. It needs
// the order of every key.
func (c *checker) lostAfterSight() *oracle.Finding {
	sights := c.firstSights()
	for _, k := range c.keys {
		for _, r := range k.reads {
			final := c.txns[r.txn]
			if !c.isFinal(final) {
				continue
			}
			for _, w := range k.appends {
				s, seen := sights[w.txn]
				if seen && (w.place == unread || w.place >= r.length) && c.txns[s.txn].Return < final.Invoke {
					return c.violation(LostAppend, []int32{w.txn, s.txn, r.txn},
						c.saw(s.key, s.read, s.element), history.Order(c.txns[s.txn], final, "rt",
							"So #%d, which appended %s to key %s, had taken effect before the final read #%d began.",
							c.at(w.txn), history.Brief(w.value), k, final.Invoke), c.saw(k, r, w.value))
				}
			}
		}
	}
	return nil
}

type sight struct {
	key *key
	read
	element []byte
}

// firstSights finds, for each transaction of unknown outcome, the first read to
// finish that holds an append of it. Final reads do not count, since it may have
// committed only after the system had caught up.
func (c *checker) firstSights() map[int32]sight {
	sights := map[int32]sight{}
	for _, k := range c.keys {
		var unknown []write
		for _, i := range k.order {
			if w := k.appends[i]; c.txns[w.txn].Type != oracle.Ok {
				unknown = append(unknown, w)
			}
		}
		for _, r := range k.reads {
			reader := c.txns[r.txn]
			for _, w := range unknown {
				if reader.Final || w.place >= r.length {
					break
				}
				if s, seen := sights[w.txn]; !seen || reader.Return < c.txns[s.txn].Return {
					sights[w.txn] = sight{k, r, w.value}
				}
			}
		}
	}
	return sights
}
