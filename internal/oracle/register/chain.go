package register

import (
	"cmp"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// With unique values, each operation's place is fixed within a chain: a write,
// its reads, the compare-and-set that replaced it, that one's reads, and so on.
// No chain can interleave with another, so only their order is left to find.
// This is Gibbons and Korach's zone algorithm, extended to compare-and-set.

type chain struct {
	// from and to bound the chain's operations in the list of them all.
	from, to int32
	// first ended the earliest, at firstEnd, and last began the latest, at lastStart.
	first, last         int32
	firstEnd, lastStart int64
}

// linearize appends the key's linearization to certificate, or finds why there is none.
func (k *key) linearize(certificate []int64) ([]int64, *anomaly) {
	if a := k.unwritten(); a != nil {
		return certificate, a
	}
	chains, members, a := k.chains()
	if a == nil {
		a = k.order(chains)
	}
	if a != nil {
		if stale := k.staleRead(); stale != nil && a.class != UnwrittenValue {
			a = stale
		}
		return certificate, a
	}
	for _, c := range chains {
		for _, op := range members[c.from:c.to] {
			certificate = append(certificate, k.ops[op].Invoke)
		}
	}
	return certificate, nil
}

// unwritten finds an operation that saw a value which nothing had begun to write.
func (k *key) unwritten() *anomaly {
	for op, a := range k.acts {
		if a.needs == none || a.needs == initial {
			continue
		}
		writers := k.writers.of(a.needs)
		if len(writers) == 0 {
			return k.neverWritten(op)
		}
		if w := int(writers[0]); k.ops[op].Deadline() < k.ops[w].Invoke {
			if k.mayBeFirst(op) || len(k.refusedBefore(op)) > 0 {
				return k.neverWritten(op)
			}
			return k.newAnomaly(UnwrittenValue, op, []int{w}, k.precedes(op, w),
				history.Say("Nothing else wrote %s.", k.text(a.needs)))
		}
	}
	return nil
}

func (k *key) neverWritten(op int) *anomaly {
	seen := k.acts[op].needs
	steps := []oracle.Step{history.Say("The register began as %s, and no operation wrote %s in time for the %s.",
		k.text(initial), k.text(seen), k.name(op))}
	if whole := k.values[seen]; k.text(seen) != string(whole) {
		if like := k.likest(seen); history.Shared(whole, like) > 1 {
			steps = append(steps, history.Say("The value most like it is %s.", history.Beside(like, whole)))
		}
	}
	a := k.newAnomaly(UnwrittenValue, op, nil, steps...)
	if refused := k.refusedBefore(op); len(refused) > 0 {
		a.refused, a.message = refused[0], k.saw(op, "which only a refused "+refused[0].F+" had tried to write")
	}
	return a
}

// chains forms every chain, that of the initial value first.
func (k *key) chains() (chains []chain, members []int32, a *anomaly) {
	chains, members = make([]chain, 1, len(k.values)), make([]int32, 0, len(k.ops))
	if members, a = k.follow(&chains[0], members, -1); a != nil {
		return nil, nil, a
	}
	for op, act := range k.acts {
		if act.needs != none {
			continue
		}
		chains = append(chains, chain{})
		if members, a = k.follow(&chains[len(chains)-1], members, int32(op)); a != nil {
			return nil, nil, a
		}
	}
	if len(members) < len(k.ops) {
		return nil, nil, k.circle(members)
	}
	return chains, members, nil
}

// follow forms the chain that a write begins, or the initial value if that is -1,
// and checks that real time agrees with its order.
func (k *key) follow(c *chain, members []int32, writer int32) ([]int32, *anomaly) {
	*c = chain{from: int32(len(members)), firstEnd: history.Forever, lastStart: -1}
	add := func(op int32) {
		members = append(members, op)
		if end := k.ops[op].Deadline(); end < c.firstEnd {
			c.first, c.firstEnd = op, end
		}
		if start := k.ops[op].Invoke; start > c.lastStart {
			c.last, c.lastStart = op, start
		}
	}
	for v := initial; ; {
		if writer >= 0 {
			if k.ops[writer].Deadline() < c.lastStart {
				return nil, k.backwards(int(writer), int(c.last))
			}
			add(writer)
			v = k.acts[writer].makes
		}
		writer = -1
		// Reads come in order of invocation, so none ended before an earlier one began.
		for _, op := range k.observers.of(v) {
			switch {
			case k.acts[op].makes != none && writer >= 0:
				return nil, k.fork(int(writer), int(op))
			case k.acts[op].makes != none:
				writer = op
			case k.ops[op].Return < c.lastStart:
				return nil, k.backwards(int(op), int(c.last))
			default:
				add(op)
			}
		}
		if writer < 0 {
			c.to = int32(len(members))
			return members, nil
		}
	}
}

// fork explains two compare-and-sets that took effect on one value.
func (k *key) fork(first, second int) *anomaly {
	return k.newAnomaly(LostUpdate, second, []int{first},
		history.Say("The %s and the %s both took effect.", k.name(first), k.name(second)),
		history.Say("The register held %s only once, so only one of them can have found it.",
			k.text(k.acts[first].needs)))
}

// backwards explains an operation that ended before one earlier in its chain began.
func (k *key) backwards(later, earlier int) *anomaly {
	steps := []oracle.Step{k.precedes(later, earlier), history.Order(k.ops[earlier], k.ops[later], "value",
		"Yet the %s must come first: compare-and-sets lead from its value to that of the %s.", k.name(earlier), k.name(later))}
	if k.acts[earlier].makes == none {
		return k.newAnomaly(StaleRead, earlier, []int{later}, steps...)
	}
	return k.newAnomaly(UnwrittenValue, later, []int{earlier}, steps...)
}

// circle explains the operations that no chain reached.
func (k *key) circle(members []int32) *anomaly {
	reached := make([]bool, len(k.ops))
	for _, op := range members {
		reached[op] = true
	}
	op := slices.Index(reached, false)
	return k.newAnomaly(UnwrittenValue, op, nil, history.Say(
		"The value seen by the %s comes only from compare-and-sets that each need another of them to go first.", k.name(op)))
}

// order sorts the chains. If that order breaks real time, so does every other.
func (k *key) order(chains []chain) *anomaly {
	slices.SortFunc(chains[1:], func(a, b chain) int {
		return cmp.Or(cmp.Compare(a.firstEnd+a.lastStart, b.firstEnd+b.lastStart), cmp.Compare(a.from, b.from))
	})
	latest := 0
	for i := 1; i < len(chains); i++ {
		if chains[i].firstEnd < chains[latest].lastStart {
			return k.interleaved(chains[latest], chains[i], latest == 0)
		}
		if chains[i].lastStart > chains[latest].lastStart {
			latest = i
		}
	}
	return nil
}

// interleaved explains two chains that must each precede the other.
func (k *key) interleaved(a, b chain, aIsInitial bool) *anomaly {
	if aIsInitial {
		late := int(a.last)
		return k.newAnomaly(k.lateClass(late), late, []int{int(b.first)}, k.precedes(int(b.first), late),
			history.Say("So a write had replaced the first value, %s, and nothing wrote %s again.", k.text(initial), k.text(k.acts[late].needs)))
	}
	// Blame the chain that is seen last. Its last operation began after its first
	// ended, so it is no plain write.
	if a.lastStart < b.lastStart {
		a, b = b, a
	}
	late := int(a.last)
	if k.acts[late].needs == none {
		a, b, late = b, a, int(b.last)
	}
	return k.newAnomaly(k.lateClass(late), late, []int{int(a.first), int(b.last), int(b.first)},
		k.precedes(int(a.first), int(b.last)), k.precedes(int(b.first), late),
		history.Say("So the register went on to %s and came back to %s, which was written only once.",
			k.text(k.leaves(int(b.last))), k.text(k.acts[late].needs)))
}

// leaves is the value in the register just after an operation.
func (k *key) leaves(op int) value {
	if k.acts[op].makes != none {
		return k.acts[op].makes
	}
	return k.acts[op].needs
}
