package listappend

import (
	"slices"
	"time"

	"github.com/thesis/thesis/pkg/oracle"
)

// showsLate reports whether a read among some transactions lacks an append of
// another, which was acknowledged more than within before it began.
func showsLate(ops []oracle.Op, within time.Duration) bool {
	txns := decodeLists(ops, ops).txns
	for _, reader := range txns {
		for _, writer := range txns {
			overdue := writer.Type == oracle.Ok && time.Duration(reader.Start-writer.End) > within
			if overdue && slices.ContainsFunc(reader.reads, func(r listRead) bool { return r.misses(writer) }) {
				return true
			}
		}
	}
	return false
}
