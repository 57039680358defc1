package search

import (
	"cmp"
	"slices"
	"sort"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// Leaving operations out of a history can make a good one look bad. But take any
// ok operations, add all their sources, and trust those: every linearization of
// the whole is then one of the part. So a part like that which has none is a proof.
// So is one that trusts nothing, and has the sources of its sources too.

const (
	// localOps bounds the operations around a dead end that are tried by themselves.
	localOps = 64
	// partSteps bounds the search of one part, and reduceSteps that of them all.
	partSteps   = 200_000
	reduceSteps = 20_000_000
)

// conflicts reports whether core was shown to have no linearization.
func (s *solver[S]) conflicts(core []int) bool {
	var items []item
	for _, op := range core {
		items = append(items, item{op: op})
	}
	horizon := s.horizon(core)
	for _, op := range s.sourcesOf(core) {
		items = append(items, item{op: op, trusted: !s.wary, optional: s.Ops[op].Deadline() > horizon})
	}
	slices.SortFunc(items, func(a, b item) int { return a.op - b.op })
	return s.attempt(s.Init, items, partSteps).status == oracle.Violation
}

// horizon is when core has ended. Nothing that begins later can matter to it.
func (s *solver[S]) horizon(core []int) (end int64) {
	for _, op := range core {
		end = max(end, s.Ops[op].Return)
	}
	return end
}

// sourcesOf lists the sources of core that are not in it and, if wary, theirs.
func (s *solver[S]) sourcesOf(core []int) []int {
	seen := make(map[int]bool, len(core))
	for _, op := range core {
		seen[op] = true
	}
	all, horizon := slices.Clone(core), s.horizon(core)
	// Once the steps run out the list is cut short, but then no attempt succeeds.
	for i := 0; (i < len(core) || s.wary && i < len(all)) && s.left.Steps > 0; i++ {
		sources, ok := s.sources[all[i]]
		if !ok {
			s.left.Steps -= int64(len(s.Ops) / 64)
			if sources = s.Sources(all[i]); s.cached < s.left.Memory/256 {
				s.sources[all[i]], s.cached = sources, s.cached+int64(len(sources))+8
			}
		}
		s.left.Steps -= int64(len(sources) / 8)
		for _, source := range sources {
			if !seen[source] && s.Ops[source].Invoke < horizon {
				seen[source], all = true, append(all, source)
			}
		}
	}
	all = all[len(core):]
	slices.Sort(all)
	return all
}

// around lists the ok operations that completed nearest to a position, up to radius each way.
func (s *solver[S]) around(position int64, radius int) []int {
	if s.byReturn == nil {
		s.byReturn = Completed(s.Ops, func(int) bool { return true })
	}
	at := sort.Search(len(s.byReturn), func(i int) bool { return s.Ops[s.byReturn[i]].Return > position })
	return s.byReturn[max(0, at-radius):min(len(s.byReturn), at+radius)]
}

// localCore looks for a conflict near where a search stopped, and is nil if there is none.
func (s *solver[S]) localCore(frontier int64) []int {
	for radius := 4; radius <= localOps; radius *= 2 {
		core := s.around(frontier, radius)
		if s.conflicts(core) {
			return core
		}
		if len(core) == len(s.byReturn) {
			break
		}
	}
	return nil
}

// coreAfterAll is the core of a history that is known to have no linearization,
// and no local conflict. If trust hides the conflict, it does without.
func (s *solver[S]) coreAfterAll(frontier int64) (core []int) {
	for _, s.wary = range []bool{false, true} {
		core = nil
		for radius := 4; core == nil || len(core) < len(s.byReturn); radius *= 2 {
			if core = s.around(frontier, radius); s.conflicts(core) {
				return core
			}
		}
	}
	return core
}

// reduce drops ever smaller runs of the core for as long as it still conflicts.
func (s *solver[S]) reduce(core []int) []int {
	for size := (len(core) + 1) / 2; size > 0; size = size / 2 {
		for end := len(core); end > 0 && s.left.Steps > 0; end -= size {
			rest := slices.Concat(core[:max(0, end-size)], core[end:])
			s.left.Steps -= int64(len(rest))
			if len(rest) > 0 && s.conflicts(rest) {
				core = rest
			}
		}
	}
	return core
}

// ending is the handful of core that leads up to the conflict. That is its end,
// if it was fully reduced, and otherwise where the search stopped.
func (s *solver[S]) ending(core []int, frontier int64) []int {
	if at := slices.IndexFunc(core, func(op int) bool { return s.Ops[op].Return > frontier }); s.left.Steps <= 0 && at >= 0 {
		core = core[:at+1]
	}
	return core[max(0, len(core)-history.Handful):]
}

// Completed lists the ok operations that pass a test, as they completed.
func Completed(ops []*history.Op, test func(op int) bool) []int {
	var list []int
	for i, op := range ops {
		if op.Type == oracle.Ok && test(i) {
			list = append(list, i)
		}
	}
	slices.SortFunc(list, func(a, b int) int { return cmp.Compare(ops[a].Return, ops[b].Return) })
	return list
}

// Visible returns a test of whether real time lets op see the effect of source:
// source began before op ended, and nothing that hides it lies wholly between.
func Visible(ops []*history.Op, hides func(op int) bool) func(source, op int) bool {
	// hiddenBefore[op] is the latest invoke of a hiding operation that ended before op began.
	var hiddenBefore []int64
	return func(source, op int) bool {
		if hiddenBefore == nil {
			hiddenBefore = make([]int64, len(ops))
			hiders, latest := Completed(ops, hides), int64(-1)
			for i, o := range ops {
				for ; len(hiders) > 0 && ops[hiders[0]].Return < o.Invoke; hiders = hiders[1:] {
					latest = max(latest, ops[hiders[0]].Invoke)
				}
				hiddenBefore[i] = latest
			}
		}
		return source != op && ops[source].Invoke < ops[op].Deadline() && ops[source].Deadline() > hiddenBefore[op]
	}
}
