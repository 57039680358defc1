package lock

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/thesis/thesis/pkg/oracle"
)

// never is later than every position in a history.
const never = math.MaxInt64

// rules are the options of one world or history.
type rules struct{ lease time.Duration }

// inLease reports whether a hold whose acquire began at one time is still owed at another.
func (r rules) inLease(began, now int64) bool {
	return r.lease == 0 || time.Duration(now-began) < r.lease
}

func isGrant(op oracle.Op) bool { return op.F == Acquire.F && op.Type == oracle.Ok }

// hold is a grant, and the position at which its holder, or anyone who may, set about ending it.
type hold struct {
	oracle.Op
	givenUp int64
	// renewal is the invoke of the grant with which its process renewed it, or -1.
	renewal int64
}

// holdOf follows a grant through a history, which is in the order of its invokes.
func (r rules) holdOf(grant oracle.Op, all []oracle.Op) hold {
	h, token := hold{grant, never, -1}, tokenOf(grant.Value)
	// given holds the tokens so far. reissued and replaced say that a later grant has this one's token, or its process.
	given, reissued, replaced := map[string]bool{}, false, false
	// tried says that its process failed to release it, and asked that it may have renewed it unawares.
	tried, asked := false, false
	for _, op := range all {
		if op.Key != grant.Key {
			continue
		}
		named := tokenOf(op.Value)
		if isGrant(op) && named != nil {
			given[named.String()] = true
		}
		same := token != nil && named != nil && token.Cmp(named) == 0
		own := op.Process == grant.Process && !replaced
		ownRelease := op.F == Release.F && own && (same || named == nil || !given[named.String()])
		switch {
		case op.Invoke <= grant.Invoke:
		case op.Type == oracle.Fail:
			tried = tried || ownRelease
		case ownRelease, op.F == Release.F && same && !reissued:
			h.givenUp = op.Invoke
			return h
		case !isGrant(op):
			asked = asked || own && op.F == Acquire.F
		case own && (tried || same && (asked || r.inLease(grant.End, op.Start))):
			h.givenUp, h.renewal = op.Return, op.Invoke
			return h
		default:
			reissued, replaced = reissued || same, replaced || own
		}
	}
	return h
}

// outlasts reports whether a hold cannot have ended before another acquire completed.
func (r rules) outlasts(h hold, other oracle.Op) bool {
	if r.lease > 0 && other.Return == h.Return {
		// The order of the history is not believed, and its times have been dropped.
		return false
	}
	return other.Return < h.Invoke || other.Return < h.givenUp && r.inLease(h.Start, other.End)
}

// freedByAnother reports whether, on a lock that gives no tokens, a process
// that did not hold it may have released it between the grants of two holds.
func freedByAnother(a, b hold, all []oracle.Op) bool {
	if tokenOf(a.Value) != nil || tokenOf(b.Value) != nil {
		return false
	}
	holds := map[int64]bool{}
	for _, op := range all {
		switch {
		case op.Key != a.Key || op.Type == oracle.Fail:
		case isGrant(op):
			holds[op.Process] = true
		case op.F == Release.F:
			inTime := op.Type == oracle.Info || op.Type == oracle.Ok && op.Return > max(a.Invoke, b.Invoke)
			if !holds[op.Process] && tokenOf(op.Value) == nil && inTime && op.Invoke < max(a.Return, b.Return) {
				return true
			}
			holds[op.Process] = false
		}
	}
	return false
}

func (r rules) overlap(a, b hold, all []oracle.Op) bool {
	return r.outlasts(a, b.Op) && r.outlasts(b, a.Op) && !freedByAnother(a, b, all)
}

// misfenced reports whether b has a's token without renewing it, or a lower one though it came later.
func (r rules) misfenced(a, b hold) bool {
	first, second := tokenOf(a.Value), tokenOf(b.Value)
	if first == nil || second == nil {
		return false
	} else if first.Cmp(second) == 0 {
		return a.renewal != b.Invoke && b.renewal != a.Invoke
	}
	return first.Cmp(second) > 0 && r.outlasts(b, a.Op)
}

// anyPair reports whether something is true of two holds of one key in a witness.
func (r rules) anyPair(witness, all []oracle.Op, is func(a, b hold) bool) bool {
	var holds []hold
	for _, op := range witness {
		if isGrant(op) {
			holds = append(holds, r.holdOf(op, all))
		}
	}
	return slices.ContainsFunc(holds, func(a hold) bool {
		return slices.ContainsFunc(holds, func(b hold) bool {
			return a.Key == b.Key && a.Invoke != b.Invoke && is(a, b)
		})
	})
}

// confirm finds, in the witness, two holds that overlap or whose tokens do not grow.
func (r rules) confirm(witness, all []oracle.Op) error {
	if r.anyPair(witness, all, func(a, b hold) bool { return r.overlap(a, b, all) || r.misfenced(a, b) }) {
		return nil
	}
	return errors.New("its witness shows no two holds that overlap, or whose tokens do not grow")
}
