package bank

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/thesis/thesis/internal/workload"
)

// link is the doubtful transfers of one amount between two accounts: so many from a to b, and so many back.
type link struct {
	a, b                int
	amount, forth, back int64
}

// linksOf lists the links, those of the largest amounts first.
func linksOf(doubtful map[entry]int64, number func(account string) int) (links []link) {
	turned := func(e entry) (_ entry, back bool) {
		return entry{min(e.from, e.to), max(e.from, e.to), max(e.amount, -e.amount)}, e.from > e.to != (e.amount < 0)
	}
	counts := map[entry]link{}
	for e, count := range doubtful {
		if e.isIdle() {
			continue
		}
		e, back := turned(e)
		l := counts[e]
		if back {
			l.back += count
		} else {
			l.forth += count
		}
		counts[e] = l
	}
	for _, e := range slices.SortedFunc(maps.Keys(counts), func(x, y entry) int {
		return cmp.Or(cmp.Compare(y.amount, x.amount), cmp.Compare(x.from, y.from), cmp.Compare(x.to, y.to))
	}) {
		links = append(links, link{number(e.from), number(e.to), e.amount, counts[e].forth, counts[e].back})
	}
	return links
}

// slack is how much some links can pay into some accounts and out of them, in multiples of step.
type slack struct{ in, out, step int64 }

func (s *slack) add(amount, in, out int64) {
	s.in, s.out = s.in+amount*in, s.out+amount*out
	for amount != 0 {
		s.step, amount = amount, s.step%amount
	}
}

func (s slack) covers(gap int64) bool {
	return gap == 0 || gap <= s.in && -gap <= s.out && gap%s.step == 0
}

// cannotCross reports whether the links cannot give some group of accounts the sum of its gaps. Where there are too
// many groups to try, it leaves that to the sweep.
func cannotCross(links []link, gap []int64) bool {
	const mostAccounts = 10
	for group := 1; len(gap) <= mostAccounts && group < 1<<len(gap); group++ {
		var sum int64
		var s slack
		for account, by := range gap {
			sum += by * int64(group>>account&1)
		}
		for _, l := range links {
			switch group>>l.b&1 - group>>l.a&1 {
			case 1:
				s.add(l.amount, l.forth, l.back)
			case -1:
				s.add(l.amount, l.back, l.forth)
			}
		}
		if !s.covers(sum) {
			return true
		}
	}
	return false
}

// byAccount orders the links so that the account with the least left open is always the next to be closed.
func byAccount(links []link, accounts int) (ordered []link) {
	open := make([]float64, accounts)
	count := func(l link, sign float64) {
		bits := sign * math.Log2(float64(l.forth+l.back+1))
		open[l.a], open[l.b] = open[l.a]+bits, open[l.b]+bits
	}
	for _, l := range links {
		count(l, 1)
	}
	for len(links) > 0 {
		next := slices.Index(open, slices.Min(open))
		links = slices.DeleteFunc(links, func(l link) bool {
			closes := l.a == next || l.b == next
			if closes {
				ordered = append(ordered, l)
				count(l, -1)
			}
			return closes
		})
		open[next] = math.Inf(1)
	}
	return ordered
}

// sweep takes the links one by one, and keeps every gap that is left to fill and that the later links still could.
func sweep(links []link, gap []int64, work int) error {
	slacks, later := make([]slack, len(gap)), make([][2]slack, len(links))
	for i, l := range slices.Backward(links) {
		later[i] = [2]slack{slacks[l.a], slacks[l.b]}
		slacks[l.a].add(l.amount, l.back, l.forth)
		slacks[l.b].add(l.amount, l.forth, l.back)
	}
	state := pack(nil, gap)
	states := map[string]struct{}{string(state): {}}
	for i, l := range links {
		next, a, b := map[string]struct{}{}, later[i][0], later[i][1]
		for packed := range states {
			unpack(packed, gap)
			gapA, gapB := gap[l.a], gap[l.b]
			// Division rounds towards zero, which may add a number at one end. covers then refuses it.
			first := max(-l.back, (-a.out-gapA)/l.amount, (gapB-b.in)/l.amount)
			last := min(l.forth, (a.in-gapA)/l.amount, (gapB+b.out)/l.amount)
			for times := first; times <= last; times++ {
				if work--; work < 0 {
					return workload.ErrTooHard
				}
				gap[l.a], gap[l.b] = gapA+times*l.amount, gapB-times*l.amount
				if a.covers(gap[l.a]) && b.covers(gap[l.b]) {
					state = pack(state[:0], gap)
					next[string(state)] = struct{}{}
				}
			}
		}
		if states = next; len(states)*(len(state)+bytesPerState) > mostBytes {
			return workload.ErrTooHard
		}
	}
	if len(states) == 0 {
		return nil
	}
	return errAddsUp
}

// The states after one link may take mostBytes.
const (
	bytesPerState = 40
	mostBytes     = 512 << 20
)

func pack(state []byte, gap []int64) []byte {
	for _, by := range gap {
		state = binary.AppendVarint(state, by)
	}
	return state
}

func unpack(state string, gap []int64) {
	rest := []byte(state)
	for i := range gap {
		by, size := binary.Varint(rest)
		gap[i], rest = by, rest[size:]
	}
}
