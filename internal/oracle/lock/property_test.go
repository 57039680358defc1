package lock

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// haphazard makes a history of three clients of a lock that is often wrong. Some releases are repeated,
// and some holders ask again.
func haphazard(rng *rand.Rand, fenced bool) (all []oracle.Record) {
	type client struct {
		open  *oracle.Record
		token []byte
	}
	var clients [3]client
	last, holders := 0, 0
	for len(all) < 20 {
		process := rng.IntN(len(clients))
		c := &clients[process]
		r := oracle.Record{Process: int64(process), Type: oracle.Invoke, F: acquire, Value: []byte("null")}
		switch outcome := rng.IntN(12); {
		case c.open == nil && c.token != nil && outcome < 10:
			if r.F, r.Value, holders = release, c.token, 0; outcome > 1 {
				c.token = nil
			}
		case c.open == nil:
		case outcome < 2:
			r, r.Type = *c.open, oracle.Info
		case outcome < 3 || c.open.F == acquire && holders > 0 && outcome < 10:
			if r, r.Type = *c.open, oracle.Fail; r.F == release {
				c.token = r.Value
			}
		default:
			if r, r.Type = *c.open, oracle.Ok; r.F == acquire {
				if last += 2; fenced {
					r.Value = strconv.AppendInt(nil, int64(last-rng.IntN(2)*rng.IntN(2)*rng.IntN(4)), 10)
				}
				if c.token != nil && rng.IntN(2) == 0 {
					r.Value = c.token
				}
				c.token, holders = r.Value, 1
			}
		}
		r.Index, r.Time = int64(len(all)), int64(len(all)+1)
		if all, c.open = append(all, r), nil; r.Type == oracle.Invoke {
			c.open = &r
		}
	}
	return all
}

// possible tries every moment for each operation. Without tokens, a release frees whoever holds the lock.
func possible(ops []oracle.Op, records int64, lease time.Duration, fenced bool) bool {
	// A state is of the moment before the record at next. Its latest grant still holds the lock, or does not.
	type state struct {
		next         int64
		done, latest int
		held         bool
	}
	mayLapse := func(s state) bool {
		grant := ops[s.latest]
		expired := lease > 0 && time.Duration(s.next+1-grant.Start) >= lease
		for _, op := range ops[s.latest+1:] {
			own := !fenced && op.Process == grant.Process || fenced && string(op.Value) == string(grant.Value)
			if op.F == release && own && op.Type != oracle.Fail {
				return expired || op.Invoke < s.next && fenced
			}
		}
		return expired
	}
	renews := func(from, to int) bool {
		if from < 0 || from > to || ops[from].Process != ops[to].Process {
			return false
		}
		same := fenced && string(ops[from].Value) == string(ops[to].Value)
		lasts, tried := lease == 0 || time.Duration(ops[to].Start-ops[from].End) < lease, false
		for _, op := range ops[from+1 : to] {
			switch {
			case op.Process != ops[to].Process:
			case op.F == release && op.Type != oracle.Fail:
				return false
			case op.F == release:
				tried = true
			case op.Type == oracle.Info:
				lasts = true
			}
		}
		return same && lasts || tried
	}
	seen := map[state]bool{}
	var search func(state) bool
	search = func(s state) bool {
		if s.next == records || seen[s] {
			return s.next == records
		}
		seen[s] = true
		overdue := false
		for i, op := range ops {
			if s.done&(1<<i) != 0 || op.Type == oracle.Fail || op.Invoke >= s.next {
				continue
			}
			overdue = overdue || op.Type == oracle.Ok && op.Return == s.next
			grows := !fenced || s.latest < 0 || workload.Integer(op.Value) > workload.Integer(ops[s.latest].Value)
			renewal := renews(s.latest, i) && (grows || string(op.Value) == string(ops[s.latest].Value))
			if op.F == release && search(state{s.next, s.done | 1<<i, s.latest, s.held && fenced}) ||
				op.F == acquire && op.Type == oracle.Ok && (!s.held && grows || renewal) &&
					search(state{s.next, s.done | 1<<i, i, true}) {
				return true
			}
		}
		return s.held && mayLapse(s) && search(state{s.next, s.done, s.latest, false}) ||
			!overdue && search(state{s.next + 1, s.done, s.latest, s.held})
	}
	return search(state{latest: -1})
}

func TestTheOracleAgreesWithBruteForce(t *testing.T) {
	seen := map[string]int{}
	for seed := range sample.Rounds(2000) {
		rng := rand.New(rand.NewPCG(seed, 0))
		fenced, lease := seed%2 == 0, time.Duration(rng.IntN(2)*(2+rng.IntN(12)))
		all := haphazard(rng, fenced)
		ops, err := oracle.Pair(all)
		require.NoError(t, err)
		f, _ := judge(t, all, lease)
		if possible(ops, int64(len(all)), lease, fenced) {
			require.NotEqual(t, oracle.Violation, f.Status, "seed %d, lease %s: %s", seed, lease, f.Message)
		} else if f.Status != oracle.Violation {
			require.False(t, fenced, "seed %d, lease %s: %s", seed, lease, f.Message)
			require.Contains(t, f.Message, "if anyone may release it", "seed %d, lease %s", seed, lease)
		}
		var found history.Violations
		found.Add(&f)
		for _, a := range found {
			seen[a.Class]++
		}
		seen[string(f.Status)]++
	}
	for _, what := range []string{string(oracle.OK), string(oracle.Unknown), TwoHolders, StaleToken, RepeatedToken} {
		require.Positive(t, seen[what], what)
	}
}
