package queue

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

func isNull(value []byte) bool { return value == nil || string(value) == history.Null }

// delivered lists the elements that an operation returned.
func delivered(op oracle.Op) [][]byte {
	switch {
	case op.Type != oracle.Ok || op.F == Enqueue.F || isNull(op.Value):
		return nil
	case op.F == drain:
		return slices.Collect(history.Elements(op.Value))
	}
	return [][]byte{op.Value}
}

// foundEmpty reports whether an operation says that nothing was left.
func foundEmpty(op oracle.Op) bool {
	return op.Type == oracle.Ok && (op.F == drain || op.F == Dequeue.F && isNull(op.Value))
}

// mayHaveTaken reports whether an operation may have removed what nobody saw.
func mayHaveTaken(op oracle.Op) bool { return op.Type == oracle.Info && op.F != Enqueue.F }

func isAcknowledged(op oracle.Op) bool { return op.Type == oracle.Ok && op.F == Enqueue.F }
