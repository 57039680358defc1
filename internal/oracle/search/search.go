// Package search decides linearizability with porcupine, within limits that are
// counted rather than timed, and reduces a rejection to a few operations.
package search

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// Model is the behaviour of one object, whose states are S. An operation is
// named by its index. One that is trusted has its effect whatever it finds.
type Model[S comparable] interface {
	// Step applies an operation, and reports whether it could have happened in state.
	Step(state S, op int, trusted bool) (next S, ok bool)
	// Overwrites reports whether the operation neither needs nor keeps any of the state.
	Overwrites(op int, trusted bool) bool
	// Sources lists every operation that, in some order that real time allows,
	// could have made the state that op needs.
	Sources(op int) []int
}

// Problem is the history of one object: its ok and info operations, in order of invocation.
type Problem[S comparable] struct {
	Model[S]
	Init S
	Ops  []*history.Op
	// Suspects, if any, are ok operations, in order of completion, to try by themselves first.
	Suspects []int
}

// Limits bound a search: the steps of the model that it tries, and the bytes that it holds.
type Limits struct {
	Steps, Memory int64
}

// Result is the outcome of a search.
type Result struct {
	// Status is OK, Violation or Limit.
	Status oracle.Status
	// Order is the linearization that was found.
	Order []int
	// Core, in order of completion, cannot be linearized with the help of all its Sources.
	Core, Sources []int
	// Ending is at most a handful of Core, the last of which is to blame.
	Ending []int
	// Steps counts the steps tried.
	Steps int64
	// Exceeded names the limit that was reached.
	Exceeded string
	frontier int64
}

// Shown picks the operations to put before a reader, and counts those left out.
func (r Result) Shown() (ops []int, omitted int) {
	if all := slices.Concat(r.Core, r.Sources); len(all) <= history.Handful {
		return all, 0
	}
	return r.Ending, len(r.Core) + len(r.Sources) - len(r.Ending)
}

// Solve decides the problem, and reduces the core of a violation.
func (p Problem[S]) Solve(limits Limits) Result {
	s := newSolver(p, limits)
	r := s.decide()
	r.Steps = limits.Steps - s.left.Steps
	if r.Status == oracle.Violation {
		if s.left.Steps = reduceSteps; r.Core == nil {
			r.Core = s.coreAfterAll(r.frontier)
		}
		r.Core = s.reduce(r.Core)
		r.Ending = s.ending(r.Core, r.frontier)
		s.left.Steps = reduceSteps
		r.Sources = s.sourcesOf(r.Core)
	}
	return r
}

// Decide is the status that Solve would give.
func (p Problem[S]) Decide(limits Limits) oracle.Status { return newSolver(p, limits).decide().Status }

type solver[S comparable] struct {
	Problem[S]
	left Limits
	// byReturn lists the ok operations as they completed.
	byReturn []int
	sources  map[int][]int
	// cached counts the entries of sources.
	cached int64
	// wary says that a part of the history takes no source on trust.
	wary bool
}

func newSolver[S comparable](p Problem[S], limits Limits) *solver[S] {
	return &solver[S]{Problem: p, left: limits, sources: map[int][]int{}}
}

// Porcupine keeps a set of all the operations for each step, so its memory grows
// with their square. A long history is therefore searched a window at a time.
const (
	windowOps = 512
	// firstTry bounds the steps spent on a window before looking for a local cause.
	firstTry = 100_000
)

// checkpoint is a linearized start of the history.
type checkpoint[S comparable] struct {
	state S
	// done is the length of the order so far. pending are the operations before
	// next that are not in it.
	done, next int
	pending    []int
}

// decide keeps all but the end of each window's order and goes on from there. That
// may be a wrong turn, so a dead end proves nothing unless a few operations
// around it conflict by themselves, or the window starts where the history does.
func (s *solver[S]) decide() Result {
	if len(s.Suspects) > 0 && s.conflicts(s.Suspects) {
		return Result{Status: oracle.Violation, Core: s.Suspects, frontier: s.horizon(s.Suspects)}
	}
	var order []int
	trail := []checkpoint[S]{{state: s.Init}}
	end, retreat := min(windowOps, len(s.Ops)), 1
	for {
		from := trail[len(trail)-1]
		items := s.window(from, end)
		a := s.attempt(from.state, items, firstTry+16*int64(len(items)))
		if a.status != oracle.OK {
			if core := s.localCore(a.frontier); core != nil {
				return Result{Status: oracle.Violation, Core: core, frontier: a.frontier}
			}
		}
		if a.status == oracle.Limit {
			a = s.attempt(from.state, items, s.left.Steps)
		}
		switch {
		case a.status == oracle.Limit:
			return Result{Status: oracle.Limit, Exceeded: a.exceeded}
		case a.status == oracle.Violation && len(trail) == 1:
			return Result{Status: oracle.Violation, frontier: a.frontier}
		case a.status == oracle.Violation:
			trail, retreat = trail[:max(1, len(trail)-retreat)], 2*retreat
		case end == len(s.Ops):
			return Result{Status: oracle.OK, Order: append(order[:from.done], a.order...)}
		default:
			kept := a.order[:max(0, len(a.order)-windowOps/4)]
			order = append(order[:from.done], kept...)
			trail = append(trail, s.after(from, items, kept, end))
			end, retreat = min(end+windowOps, len(s.Ops)), 1
		}
	}
}

// window lists what is left to order before end. An operation that is still open
// when the next window begins need not take effect in this one.
func (s *solver[S]) window(from checkpoint[S], end int) []item {
	horizon := int64(history.Forever - 1)
	if end < len(s.Ops) {
		horizon = s.Ops[end].Invoke
	}
	items := make([]item, 0, len(from.pending)+end-from.next)
	for _, op := range from.pending {
		items = append(items, item{op: op, optional: s.Ops[op].Deadline() > horizon})
	}
	for op := from.next; op < end; op++ {
		items = append(items, item{op: op, optional: s.Ops[op].Deadline() > horizon})
	}
	return items
}

func (s *solver[S]) after(from checkpoint[S], items []item, kept []int, end int) checkpoint[S] {
	to := checkpoint[S]{state: from.state, done: from.done + len(kept), next: end}
	taken := make(map[int]bool, len(kept))
	for _, op := range kept {
		to.state, _ = s.Step(to.state, op, false)
		taken[op] = true
	}
	for _, it := range items {
		if !taken[it.op] {
			to.pending = append(to.pending, it.op)
		}
	}
	s.left.Memory -= 8 * int64(cap(to.pending))
	return to
}
