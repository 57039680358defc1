// Package unmarked tells which reads may have been meant as final, in a history of adds and reads that marks none so.
// That is a guess, so it may withhold a verdict and must never cause a FAIL.
package unmarked

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// leastInTurn is how many reads that do not overlap are taken for a round of all clients.
const leastInTurn = 3

// ClosingReads returns the successful reads of the burst that closes the operations of a key.
//
// The last round is the reads at the end that are each of another process, and began after every add had ended. The
// burst is those of them that overlap the last, or one that does. Quick reads need not overlap, so in a round of
// leastInTurn or more it also has those of the processes that had done something before.
func ClosingReads(ops []*history.Op) map[*history.Op]bool {
	written := int64(-1)
	for _, op := range ops {
		if op.F != "read" && op.Type != oracle.Fail {
			written = max(written, op.Invoke)
			if op.Type == oracle.Ok {
				written = max(written, op.Return)
			}
		}
	}
	round, from := map[int64]*history.Op{}, len(ops)
	for ; from > 0; from-- {
		op := ops[from-1]
		if op.F != "read" || op.Invoke < written || round[op.Process] != nil {
			break
		}
		round[op.Process] = op
	}
	burst, ended := map[*history.Op]bool{}, int64(-1)
	for _, op := range ops[from:] {
		if op.Type != oracle.Ok {
			continue
		} else if op.Invoke > ended {
			burst = map[*history.Op]bool{}
		}
		burst[op], ended = true, max(ended, op.Return)
	}
	if len(round) >= leastInTurn {
		for _, op := range ops[:from] {
			if read := round[op.Process]; read != nil && read.Type == oracle.Ok {
				burst[read] = true
			}
		}
	}
	return burst
}

// MidRun reports whether the last successful read of a key was followed by an add, and by a read that got no answer.
func MidRun(ops []*history.Op, last *history.Op) bool {
	follows := func(f string) bool {
		return slices.ContainsFunc(ops, func(op *history.Op) bool { return op.F == f && op.Invoke > last.Return })
	}
	return follows("add") && follows("read")
}

// Doubt tells of a read that would be a violation if it were final.
func Doubt(read *history.Op, flaw string) *oracle.Finding {
	return &oracle.Finding{Status: oracle.Unknown, Message: fmt.Sprintf(
		"The read #%d%s, the last that process %d had answered, %s. No read is marked final, so whether it had to be "+
			"up to date is not known. Mark the final reads or, of a Maelstrom test, check history.edn.",
		read.Invoke, read.OnKey(), read.Process, flaw)}
}
