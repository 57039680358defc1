package bank

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// mostCut is the most accounts of which every subset is bounded before a search.
const mostCut = 10

// choice is the transfers of one amount between two accounts that may or may not have happened. Together they
// apply its move from least to most times, where a negative number stands for the reverse.
type choice struct {
	move
	least, most int64
	// afterFrom and afterTo are what the later choices can do to its accounts.
	afterFrom, afterTo reach
}

// reach bounds a change of balance: it lies from low to high, and is a multiple of unit.
type reach struct{ low, high, unit int64 }

func (r reach) has(change int64) bool {
	return r.low <= change && change <= r.high && (r.unit <= 1 || change%r.unit == 0)
}

// with adds a choice that pays in, or else out.
func (r reach) with(c choice, in bool) reach {
	low, high := c.least*c.amount, c.most*c.amount
	if !in {
		low, high = -high, -low
	}
	unit := c.amount
	for other := r.unit; other != 0; {
		unit, other = other, unit%other
	}
	return reach{r.low + low, r.high + high, unit}
}

// cut is some accounts, and what the choices can do to their sum.
type cut struct {
	accounts []int32
	reach
}

// doubt is the transfers that a read may or may not show.
type doubt struct {
	transfers int
	// choices are in the order of the search, in which accounts are finished one by one.
	choices []choice
	// cuts begin with that of each account by itself.
	cuts []cut
	// hopeless holds the hashes of the states from which a search found nothing.
	hopeless map[uint64]struct{}
}

// newDoubt takes how many transfers of each kind are in doubt.
func newDoubt(kinds map[move]int64, accounts int) *doubt {
	d, merged := &doubt{hopeless: map[uint64]struct{}{}}, map[move]choice{}
	for m, count := range kinds {
		forward := m.from < m.to == (m.amount > 0)
		m = move{min(m.from, m.to), max(m.from, m.to), max(m.amount, -m.amount)}
		c := merged[m]
		if c.move = m; forward {
			c.most += count
		} else {
			c.least -= count
		}
		merged[m], d.transfers = c, d.transfers+int(count)
	}
	var touched []int32
	d.choices, touched = inOrder(slices.SortedFunc(maps.Values(merged), func(a, b choice) int {
		return cmp.Or(cmp.Compare(b.amount, a.amount), cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to))
	}), accounts)
	reaches := make([]reach, accounts)
	for i := range slices.Backward(d.choices) {
		c := &d.choices[i]
		c.afterFrom, c.afterTo = reaches[c.from], reaches[c.to]
		reaches[c.from], reaches[c.to] = c.afterFrom.with(*c, false), c.afterTo.with(*c, true)
	}
	for a, r := range reaches {
		d.cuts = append(d.cuts, cut{[]int32{int32(a)}, r})
	}
	if len(touched) <= mostCut {
		d.cutEveryWay(touched)
	}
	return d
}

// inOrder takes again and again all the choices of the account that has the fewest ways to choose left. Few of those
// ways give that account its balance, so the search stays narrow.
func inOrder(choices []choice, accounts int) (ordered []choice, touched []int32) {
	bitsOf := func(c choice) int64 { return int64(16 * math.Log2(float64(c.most-c.least+1))) }
	bits, of := make([]int64, accounts), make([][]choice, accounts)
	for _, c := range choices {
		for _, a := range [...]int32{c.from, c.to} {
			if of[a] == nil {
				touched = append(touched, a)
			}
			bits[a], of[a] = bits[a]+bitsOf(c), append(of[a], c)
		}
	}
	for left := slices.Sorted(slices.Values(touched)); len(left) > 0; {
		// Looking at no more than a bank of this workload can have keeps a larger one from taking quadratic time.
		next := slices.MinFunc(left[:min(len(left), mostAccounts)], func(a, b int32) int {
			return cmp.Compare(bits[a], bits[b])
		})
		for _, c := range of[next] {
			if other := c.from + c.to - next; of[other] != nil {
				ordered, bits[other] = append(ordered, c), bits[other]-bitsOf(c)
			}
		}
		at := slices.Index(left, next)
		copy(left[1:], left[:at])
		left, of[next] = left[1:], nil
	}
	return ordered, touched
}

// cutEveryWay adds the cuts of more than one account. The last is in none, since the other side says the same.
func (d *doubt) cutEveryWay(accounts []int32) {
	for set := 1; set < 1<<len(accounts)/2; set++ {
		var c cut
		for i, a := range accounts {
			if set>>i&1 == 1 {
				c.accounts = append(c.accounts, a)
			}
		}
		if len(c.accounts) == 1 {
			continue
		}
		for _, ch := range d.choices {
			if in := slices.Contains(c.accounts, ch.to); in != slices.Contains(c.accounts, ch.from) {
				c.reach = c.with(ch, in)
			}
		}
		d.cuts = append(d.cuts, c)
	}
}
