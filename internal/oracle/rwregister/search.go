package rwregister

import (
	"cmp"
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/dependency"
)

// search looks for an order of each key's runs. It keeps one order of all transactions, which begins as
// that in which they finished. Only where two runs overlap in that does it choose which is first, and add
// the edges. So its work follows what is hard in a history, and not the number of pairs of writes.
type search struct {
	*inference
	*sequence
	// line lists the runs by key, and then in the order that is being tried. place is its inverse.
	line, place []int32
	// pending lists the runs that may not fit before the next in line, and waiting says which it has.
	pending []int32
	waiting []bool
	// bounds lists, for each node, the runs that it begins or ends. firstBound holds the head of each list, plus one.
	bounds     []bound
	firstBound []int32
	// choices holds the choice behind each edge past the certain ones, while that stands.
	choices []*choice
	certain int32
	// refuted holds the pairs that fit in neither order, so that the search can go on to other anomalies.
	refuted map[pair]bool
}

type bound struct{ run, next int32 }

// pair is two runs of one key, in an order.
type pair struct{ first, second int32 }

func (p pair) reversed() pair { return pair{p.second, p.first} }

// newSearch returns nil if the certain edges have a cycle.
func (g *inference) newSearch() *search {
	s := &search{inference: g, certain: int32(len(g.Edges)), refuted: map[pair]bool{}}
	s.sequence = newSequence(int(s.commit(g.Nodes)), len(g.Edges)+int(g.Nodes)+len(g.runs))
	for n := int32(0); n < g.Nodes && g.Rules.Isolation == consistency.Snapshot; n++ {
		s.sequence.link(dependency.Start(n), dependency.Commit(n), none)
	}
	for i, e := range g.Edges {
		from, to := s.ends(e)
		s.sequence.link(from, to, int32(i))
	}
	if !s.sort(s.byCompletion()) {
		return nil
	}
	s.lineUp()
	return s
}

// ends gives the nodes of the sequence that an edge joins.
func (s *search) ends(e dependency.Edge) (from, to int32) {
	if s.Rules.Isolation == consistency.Snapshot {
		return dependency.Moments(e.Kind, e.From, e.To)
	}
	return e.From, e.To
}

func (s *search) commit(n int32) int32 {
	if s.Rules.Isolation == consistency.Snapshot {
		return dependency.Commit(n)
	}
	return n
}

// byCompletion lists the transactions that succeeded as they finished, with each run's hub after its last reader.
func (s *search) byCompletion() []int32 {
	timed := dependency.Completions(s.txns)
	for _, r := range s.runs {
		if r.hub != none {
			timed = append(timed, dependency.At(r.lastEnded, r.hub))
		}
	}
	slices.Sort(timed)
	nodes := make([]int32, len(timed))
	for i, t := range timed {
		nodes[i] = s.commit(t.Node())
	}
	return nodes
}

// lineUp puts each key's runs in the order of their first writers, and makes all of them pending.
func (s *search) lineUp() {
	n := len(s.runs)
	s.line, s.place, s.waiting = make([]int32, n), make([]int32, n), make([]bool, n)
	s.bounds, s.firstBound = make([]bound, 0, 3*n), make([]int32, s.Nodes)
	ranked := make([]dependency.Timed, n)
	for i, r := range s.runs {
		first, last := s.versions[r.first].writer, s.versions[r.last].writer
		ranked[i], s.waiting[i] = dependency.At(int64(s.nodes[s.commit(first)].rank), int32(i)), true
		for _, at := range slices.Compact([]int32{first, last, r.hub}) {
			if at != none {
				s.bounds = append(s.bounds, bound{int32(i), s.firstBound[at]})
				s.firstBound[at] = int32(len(s.bounds))
			}
		}
	}
	slices.Sort(ranked)
	// end is, by key, where the part of the line that has yet to be filled ends.
	end := make([]int32, len(s.keys))
	for i, r := range s.runs {
		end[r.key] = int32(i + 1)
	}
	for _, r := range slices.Backward(ranked) {
		run, at := r.Node(), &end[s.runs[r.Node()].key]
		*at--
		s.line[*at], s.place[run], s.pending = run, *at, append(s.pending, run)
	}
}

// refute goes on until it has shown that two runs fit in neither order. It returns nil
// once all the others fit, or if it runs out of steps.
func (s *search) refute() *refutation {
	for len(s.pending) > 0 && s.steps >= 0 {
		run := s.pending[len(s.pending)-1]
		s.pending, s.waiting[run] = s.pending[:len(s.pending)-1], false
		at := s.place[run]
		if s.steps--; int(at+1) == len(s.line) || s.runs[s.line[at+1]].key != s.runs[run].key {
			continue
		}
		switch p := (pair{run, s.line[at+1]}); {
		case s.fits(p) || s.refuted[p] || s.refuted[p.reversed()]:
		case s.fits(p.reversed()):
			s.line[at], s.line[at+1], s.place[p.first], s.place[p.second] = p.second, p.first, at+1, at
			s.review(p.second)
			s.review(p.first)
		default:
			s.review(run)
			if r := s.choose(s.likelier(p)); r != nil {
				return r
			}
		}
	}
	return nil
}

func (s *search) edgesOf(p pair) [2]dependency.Edge {
	return s.between(s.runs[p.first], s.runs[p.second], dependency.Assumed)
}

// fits reports whether the sequence has all of one run, and all reads of it, before another.
func (s *search) fits(p pair) bool {
	for _, e := range s.edgesOf(p) {
		if e.From != none && !s.precedes(s.ends(e)) {
			return false
		}
	}
	return true
}

// likelier picks the order of two runs that real time agrees with better, whether or not the level goes by it.
func (s *search) likelier(p pair) pair {
	// lateness is how long after the second run was due the first run was still being
	// written, and still in use.
	lateness := func(p pair) (written, used int64) {
		a, b := s.runs[p.first], s.runs[p.second]
		return max(0, s.txns[s.versions[a.last].writer].Invoke-b.due), a.lastBegun - b.due
	}
	written, used := lateness(p)
	otherWritten, otherUsed := lateness(p.reversed())
	if cmp.Or(cmp.Compare(otherWritten, written), cmp.Compare(otherUsed, used)) < 0 {
		return p.reversed()
	}
	return p
}

// review makes a run pending, and the one before it in line.
func (s *search) review(run int32) {
	for _, r := range [2]int32{run, s.line[max(0, s.place[run]-1)]} {
		if !s.waiting[r] {
			s.waiting[r], s.pending = true, append(s.pending, r)
		}
	}
}

// reviewMoved reviews the runs of the nodes that the sequence has just moved.
func (s *search) reviewMoved() {
	for _, moved := range [2][]int32{s.after, s.before} {
		for _, n := range moved {
			if s.Rules.Isolation == consistency.Snapshot {
				n = dependency.NodeOf(n)
			}
			for b := s.firstBound[n]; b != 0; b = s.bounds[b-1].next {
				s.review(s.bounds[b-1].run)
			}
		}
	}
}
