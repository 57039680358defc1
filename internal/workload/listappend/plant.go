package listappend

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// plant makes a transaction see only half of another, which only the search for
// cycles can find. Where the level allows that, or there is no place for it, it
// makes two reads disagree on an order or, where even that is allowed, one hold an element twice.
func (l level) plant(ops workload.Ops, rng *prng.Stream) workload.Planted {
	type site struct {
		reader oracle.Op
		read   listRead
		// half is the invoke of the transaction that wrote the read's last element.
		half int64
	}
	writer, longest := surveyLists(ops)
	by := func(invoke int64, key string) func(int64) bool {
		return func(n int64) bool { w, ok := writer[key][n]; return ok && w == invoke }
	}
	var halves, orders, lists workload.Choice[site]
	ops(func(op oracle.Op) {
		reads := readsOf(op)
		for _, r := range reads {
			if r.own > 0 || len(r.list) == 0 {
				continue
			}
			if l.dirty() {
				lists.Offer(rng, site{reader: op, read: r})
				continue
			}
			if len(r.list) > 1 && len(r.list) < longest[r.key] {
				orders.Offer(rng, site{reader: op, read: r})
			}
			last, written := writer[r.key][r.list[len(r.list)-1]]
			seenElsewhere := func(other listRead) bool {
				return other.key != r.key && slices.ContainsFunc(other.list, by(last, other.key))
			}
			if written && last != op.Invoke && slices.ContainsFunc(reads, seenElsewhere) {
				halves.Offer(rng, site{op, r, last})
			}
		}
	})
	rewrite := func(s site, list []int64, says string) workload.Planted {
		steps := StepsOf(s.reader.Value)
		steps[s.read.step].Value, _ = json.Marshal(list)
		return workload.Planted{Says: says, Values: map[int64]json.RawMessage{s.reader.Return: EncodeSteps(steps)}}
	}
	switch {
	case lists.Offered > 0:
		s := lists.Chosen
		return rewrite(s, append(s.read.list, s.read.list[0]),
			fmt.Sprintf("#%d reads an element of %s twice", s.reader.Invoke, s.read.key))
	case halves.Offered > 0 && l.Isolation >= consistency.Snapshot:
		s := halves.Chosen
		return rewrite(s, s.read.list[:slices.IndexFunc(s.read.list, by(s.half, s.read.key))],
			fmt.Sprintf("#%d sees an append of #%d, and misses the one to %s", s.reader.Invoke, s.half, s.read.key))
	case orders.Offered > 0:
		s := orders.Chosen
		slices.Reverse(s.read.list)
		return rewrite(s, s.read.list, fmt.Sprintf("#%d reads %s in reverse", s.reader.Invoke, s.read.key))
	}
	return workload.Planted{}
}

// surveyLists returns, by key, the invoke of the transaction that may have appended each element, and
// the length of the longest read.
func surveyLists(ops workload.Ops) (writer map[string]map[int64]int64, longest map[string]int) {
	writer, longest = map[string]map[int64]int64{}, map[string]int{}
	ops(func(op oracle.Op) {
		for _, step := range StepsOf(op.Value) {
			// A step's key is part of its transaction's text, which a map would keep alive.
			switch key := strings.Clone(step.Key); {
			case op.Type == oracle.Fail:
			case step.Appends():
				if writer[key] == nil {
					writer[key] = map[int64]int64{}
				}
				writer[key][workload.Integer(step.Value)] = op.Invoke
			case op.Type == oracle.Ok:
				longest[key] = max(longest[key], len(workload.Integers(step.Value)))
			}
		}
	})
	return writer, longest
}

// readsOf returns the reads of a transaction that is known to have committed.
func readsOf(op oracle.Op) (reads []listRead) {
	own := map[string]int{}
	for i, step := range StepsOf(op.Value) {
		if step.Appends() {
			own[step.Key]++
		} else if op.Type == oracle.Ok {
			reads = append(reads, listRead{step.Key, workload.Integers(step.Value), i, own[step.Key]})
		}
	}
	return reads
}
