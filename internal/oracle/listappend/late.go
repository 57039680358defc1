package listappend

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// appends reports whether a transaction has a step that appends.
func appends(op *history.Op) bool {
	for step := range history.Elements(op.Value) {
		var parts [3][]byte
		if history.Unpack(step, parts[:]) && isAppend(string(parts[0])) {
			return true
		}
	}
	return false
}

func isAppend(f string) bool { return f == `"append"` || f == `":append"` }

// isFinal reports whether a transaction's reads owe every append before them.
func (c *checker) isFinal(txn *history.Op) bool { return txn.Final && !c.promise.Early(txn) }

// holdToPromise tells the promise of the first acknowledged append that each read of a key lacks.
func (c *checker) holdToPromise(k *key) {
	if slices.ContainsFunc(k.appends, func(w write) bool { return c.txns[w.txn].Type == oracle.Ok }) {
		c.promise.Owe(history.Text(k.name))
	}
	for _, r := range k.reads {
		reader := c.txns[r.txn]
		if !c.promise.Covers(reader) {
			continue
		}
		held := map[string]bool{}
		for v := range history.Elements(r.value) {
			held[string(v)] = true
		}
		var first *history.Op
		var element []byte
		for _, w := range k.appends {
			txn := c.txns[w.txn]
			if txn.Deadline() < reader.Invoke && !held[string(w.value)] && (first == nil || txn.Return < first.Return) {
				first, element = txn, w.value
			}
		}
		c.promise.Examine(history.Text(k.name), reader, first, element)
	}
}
