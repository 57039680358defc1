package http

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/bank"
	"github.com/thesis/thesis/internal/workload/counter"
	"github.com/thesis/thesis/internal/workload/listappend"
	"github.com/thesis/thesis/internal/workload/lock"
	"github.com/thesis/thesis/internal/workload/log"
	"github.com/thesis/thesis/internal/workload/queue"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/internal/workload/set"
	"github.com/thesis/thesis/internal/workload/uniqueids"
)

// usage is how an operation uses the request of its name.
type usage struct {
	// needs are the variables without which the system cannot know what is asked. It has those, extras and $id.
	needs, extras []string
	// nothing is the value of an answer that absent matches. If it is empty, there is always something to read.
	nothing string
	// decode, if set, takes the place of asStored.
	decode decoder
	// repeatable says that a correct system needs no $id to bear the request twice.
	repeatable bool
	// lenient marks the workloads that are older than templates in headers. Their projects must keep their meaning, so
	// a shared header may hold a name that means nothing, and a 404 is believed at once.
	lenient bool
}

var (
	everyVariable = []string{"amount", "from", "id", "key", "old", "owner", "to", "value"}
	keyed         = []string{"key"}
	keyedValue    = []string{"key", "value"}
)

var usages = map[workload.Operation]usage{
	register.Read:      {needs: keyed, nothing: "null", lenient: true},
	register.Write:     {needs: keyedValue, lenient: true},
	register.CAS:       {needs: []string{"key", "old", "value"}, lenient: true},
	set.Read:           {needs: keyed, nothing: "null", lenient: true},
	set.Add:            {needs: keyedValue, repeatable: true, lenient: true},
	listappend.Txn:     {needs: []string{"value"}, lenient: true},
	bank.Open:          {extras: []string{"value"}, repeatable: true},
	bank.Read:          {},
	bank.Transfer:      {needs: []string{"from", "to", "amount"}, extras: []string{"value"}},
	queue.Enqueue:      {needs: keyedValue, repeatable: true},
	queue.Dequeue:      {needs: keyed, nothing: "null", decode: asElement},
	log.Send:           {needs: keyedValue, repeatable: true},
	log.Poll:           {needs: keyedValue, nothing: "[]"},
	lock.Acquire:       {needs: keyed, extras: []string{"owner"}, decode: asToken, repeatable: true},
	lock.Release:       {needs: keyed, extras: []string{"owner", "value"}, repeatable: true},
	counter.Add:        {needs: keyedValue},
	counter.Read:       {needs: keyed, nothing: "0"},
	uniqueids.Generate: {decode: asID, repeatable: true},
}

func (u usage) variables() []string { return slices.Concat(u.needs, u.extras, []string{"id"}) }

func (u usage) has(variable string) bool { return slices.Contains(u.variables(), variable) }

// valuesOf gives each of the operation's variables its text.
func (u usage) valuesOf(req workload.Request) map[string]string {
	whole := func(n int64) string { return strconv.FormatInt(n, 10) }
	values := map[string]string{
		"id": whole(req.ID), "key": req.Key, "value": cmp.Or(string(req.Value), "null"), "owner": req.Owner,
	}
	switch req.Operation {
	case register.CAS:
		values["old"], values["value"] = register.OldAndNew(req.Value)
	case bank.Transfer:
		move := bank.MoveOf(req.Value)
		values["from"], values["to"], values["amount"] = whole(move.From), whole(move.To), whole(move.Amount)
	}
	maps.DeleteFunc(values, func(name, _ string) bool { return !u.has(name) })
	return values
}

// requestNames lists the names of the operations, sorted.
func requestNames() (names []string) {
	for op := range usages {
		names = append(names, op.F)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// variablesOf lists the variables that a request has in any workload.
func variablesOf(name string) []string {
	return slices.DeleteFunc(slices.Clone(everyVariable), func(variable string) bool {
		for op, u := range usages {
			if op.F == name && u.has(variable) {
				return false
			}
		}
		return true
	})
}
