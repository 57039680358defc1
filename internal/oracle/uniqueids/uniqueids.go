// Package uniqueids checks that no id is given out twice. An id is any value, and so is null.
package uniqueids

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// DuplicateID is the one class of violation: two operations returned the same id.
const DuplicateID = "duplicate-id"

// Oracle is this model's oracle.
var Oracle = definition.OfHistory("unique-ids", check, "unique-ids")

func check(h definition.History, _ definition.Options) (oracle.Finding, error) {
	groups, err := history.ByKey(h.Ops)
	if err != nil {
		return oracle.Finding{}, err
	}
	var first *history.Op
	var given, repeats, unknown int64
	for _, ops := range groups {
		ids := history.NewNumbering(len(ops))
		for _, op := range ops {
			switch known := len(ids.Values); {
			case op.F != "generate":
				return oracle.Finding{}, op.WrongModel("unique-ids", "generate")
			case op.Type == oracle.Info:
				unknown++
			case op.Type == oracle.Fail:
			case ids.Of(op.Value) == known:
				given++
			default:
				if repeats++; first == nil {
					first = op
				}
			}
		}
	}
	switch {
	case first != nil:
		return duplicate(h.Ops, first, repeats, given+repeats), nil
	case given < 2:
		return oracle.Finding{
			Status: oracle.Unknown, Message: "Fewer than two ids were given out, so none could have been a repeat.",
		}, nil
	}
	return passed(given, unknown), nil
}

// duplicate tells that an operation returned the id of an earlier one.
func duplicate(ops []*history.Op, again *history.Op, repeats, all int64) oracle.Finding {
	first := ops[slices.IndexFunc(ops, func(op *history.Op) bool {
		return op.Type == oracle.Ok && op.Key == again.Key && bytes.Equal(op.Value, again.Value)
	})]
	id := history.Brief(again.Value)
	message := fmt.Sprintf("The id %s%s was given out twice.", id, again.OnKey())
	if repeats > 1 {
		message += fmt.Sprintf(" In all, %d of the %d ids were repeats.", repeats, all)
	}
	step := history.Say("#%d and #%d overlap, and both returned %s.", first.Invoke, again.Invoke, id)
	if first.Return < again.Invoke {
		step = history.Order(first, again, "rt", "#%d had returned %s before #%d began, which returned it again.",
			first.Invoke, id, again.Invoke)
	}
	witness := history.Witness([]*history.Op{first, again}, step)
	return oracle.Finding{Status: oracle.Violation, Class: DuplicateID, Message: message, Witness: witness}
}

func passed(given, unknown int64) oracle.Finding {
	f := oracle.Finding{Status: oracle.OK, Message: fmt.Sprintf("All %d ids that were given out differ.", given)}
	if unknown > 0 {
		f.Tolerated = []oracle.Note{{Kind: "unseen-ids", Count: unknown, Text: fmt.Sprintf(
			"The outcome of %d of the requests is unknown, so their ids, if any, were not compared.", unknown)}}
	}
	return f
}
