package isolation

import "slices"

// closure holds, for each moment, a bit for each that is known to be later.
type closure struct {
	words int
	bits  []uint64
}

func newClosure(moments int) closure {
	words := (moments + 63) / 64
	return closure{words, make([]uint64, moments*words)}
}

func (c closure) clone() closure { return closure{c.words, slices.Clone(c.bits)} }

func (c closure) row(moment int) []uint64 { return c.bits[moment*c.words:][:c.words] }

func (c closure) holds(earlier, later int) bool { return c.row(earlier)[later/64]>>(later%64)&1 != 0 }

func (c closure) implies(facts []Fact) bool {
	return !slices.ContainsFunc(facts, func(f Fact) bool { return !c.holds(f.earlier, f.later) })
}

// allows reports whether no fact is the reverse of one that is known.
func (c closure) allows(facts []Fact) bool {
	return !slices.ContainsFunc(facts, func(f Fact) bool { return c.holds(f.later, f.earlier) })
}

// learn adds facts and all that follows from them. It reports whether they can all be true.
func (c closure) learn(facts []Fact) bool {
	for _, f := range facts {
		if c.holds(f.later, f.earlier) {
			return false
		} else if c.holds(f.earlier, f.later) {
			continue
		}
		for moment := range len(c.bits) / c.words {
			if moment == f.earlier || c.holds(moment, f.earlier) {
				row := c.row(moment)
				row[f.later/64] |= 1 << (f.later % 64)
				for i, word := range c.row(f.later) {
					row[i] |= word
				}
			}
		}
	}
	return true
}
