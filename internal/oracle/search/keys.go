package search

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// Most keys are easy, so each is first given a small share of the limits, and
// several are searched at once. The shares do not depend on the host.
const (
	maxWorkers = 4
	quickSteps = 1_000_000
)

// Keys solves the problems of several keys. If one is a violation, the finding is
// what explain makes of it; if all are linearizable, it has their certificate.
// The same problems and limits always give the same finding.
func Keys[S comparable](keys []Problem[S], limits Limits, explain func(key int, r Result) oracle.Finding) oracle.Finding {
	results := quickly(keys, Limits{min(limits.Steps, quickSteps), limits.Memory / maxWorkers})
	for i, r := range results {
		if r.Status == oracle.Violation {
			return explain(i, r)
		}
	}
	finding := oracle.Finding{Status: oracle.OK, Message: "The history is linearizable."}
	for i, r := range results {
		if r.Status != oracle.OK {
			r = keys[i].Solve(limits)
			limits.Steps -= r.Steps
		}
		switch {
		case r.Status == oracle.Violation:
			return explain(i, r)
		case finding.Status != oracle.OK:
		case r.Status == oracle.OK:
			for _, op := range r.Order {
				finding.Certificate = append(finding.Certificate, keys[i].Ops[op].Invoke)
			}
		default:
			finding = oracle.Finding{Status: oracle.Limit, Message: fmt.Sprintf(
				"The search for an order of the %d operations%s reached its limit on %s.", len(keys[i].Ops), onKey(keys[i].Ops), r.Exceeded)}
		}
	}
	return finding
}

func onKey(ops []*history.Op) string {
	if len(ops) == 0 {
		return ""
	}
	return ops[0].OnKey()
}

// quickly solves keys in order, and starts none after a violation is found.
func quickly[S comparable](keys []Problem[S], limits Limits) []Result {
	results := make([]Result, len(keys))
	var (
		next  atomic.Int64
		found atomic.Bool
		group sync.WaitGroup
	)
	for range min(maxWorkers, runtime.GOMAXPROCS(0), len(keys)) {
		group.Go(func() {
			for !found.Load() {
				i := int(next.Add(1)) - 1
				if i >= len(keys) {
					return
				}
				if results[i] = keys[i].Solve(limits); results[i].Status == oracle.Violation {
					found.Store(true)
				}
			}
		})
	}
	group.Wait()
	return results
}
