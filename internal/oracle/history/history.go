// Package history reads a history, in any of the forms that people record one,
// into operations whose values are canonical JSON: two values are the same
// exactly when their bytes are.
package history

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/thesis/thesis/pkg/oracle"
)

// The limits of the readers. A file past one is refused.
const (
	// MaxDepth bounds the nesting within one record.
	MaxDepth = 64
	// MaxRecord bounds the bytes of one record, or of one line of a log.
	MaxRecord = 64 << 20
)

// ErrTooLarge reports a history that cannot be judged in the memory allowed.
var ErrTooLarge = errors.New("the history is too large for the memory limit")

// Op is an operation, with its place in the file.
type Op struct {
	oracle.Op
	// Line is where the record that gave the operation its value begins.
	Line int
	// spelling is the value as the file has it, if that is JSON but not canonical.
	spelling *[]byte
	// askedPair says that the invoke's value has the form [key value].
	askedPair bool
}

// Error is a fault in a history file.
type Error struct {
	Line   int
	Reason string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

// Errorf blames the operation's line.
func (o *Op) Errorf(format string, args ...any) error {
	return &Error{o.Line, fmt.Sprintf(format, args...)}
}

// Forever is later than every position in a history.
const Forever = math.MaxInt64

// Deadline is the position by which the operation had taken effect, if it ever
// did: Forever unless it is ok.
func (o *Op) Deadline() int64 {
	if o.Type == oracle.Ok {
		return o.Return
	}
	return Forever
}

// Witness lists ops, once each and in order of invocation, as the file has them.
func Witness(ops []*Op, steps ...oracle.Step) *oracle.Witness {
	ops = slices.SortedFunc(slices.Values(ops), func(a, b *Op) int { return cmp.Compare(a.Invoke, b.Invoke) })
	w := &oracle.Witness{Steps: steps}
	for _, o := range slices.Compact(ops) {
		op := o.Op
		if o.spelling != nil {
			op.Value = *o.spelling
		}
		w.Ops = append(w.Ops, op)
	}
	return w
}

// Handful is how many operations of a witness a reader can take in.
const Handful = 10

// Omitted is the step that owns up to the operations that a witness leaves out.
func Omitted(n int) oracle.Step {
	return Say("The proof also takes in %d more operations, which are not shown.", n)
}

// Pick returns the operations at some indexes.
func Pick[I int | int32](ops []*Op, indexes []I) []*Op {
	picked := make([]*Op, len(indexes))
	for i, index := range indexes {
		picked[i] = ops[index]
	}
	return picked
}

// Say is a step of an explanation.
func Say(format string, args ...any) oracle.Step {
	return oracle.Step{Text: fmt.Sprintf(format, args...)}
}

// Order is a step that says why one operation must precede another.
func Order(from, to *Op, kind, format string, args ...any) oracle.Step {
	step := Say(format, args...)
	step.Edge = &oracle.Edge{From: from.Invoke, To: to.Invoke, Kind: kind}
	return step
}

// ByKey groups operations by key, in order of first appearance. Where no record
// has a key and every invoke's value is Jepsen's [key value], it takes those apart.
func ByKey(ops []*Op) ([][]*Op, error) {
	if !slices.ContainsFunc(ops, func(o *Op) bool { return o.Key != "" || !o.askedPair }) {
		for _, o := range ops {
			key, value, ok := Pair(o.Value)
			if !ok {
				return nil, o.Errorf("the value %s is not [key value], as that of every invoke is", Brief(o.Value))
			}
			o.Key, o.Value, o.spelling, o.askedPair = Text(key), value, nil, false
		}
	}
	var groups [][]*Op
	index := map[string]int{}
	for _, o := range ops {
		i, ok := index[o.Key]
		if !ok {
			i, index[o.Key] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], o)
	}
	return groups, nil
}

// OnKey is the phrase that names an operation's key, or "" if it has none.
func (o *Op) OnKey() string {
	if o.Key == "" {
		return ""
	}
	return " on key " + Brief([]byte(o.Key))
}

// CountOk counts the operations that succeeded.
func CountOk(ops []*Op) (n int64) {
	for _, o := range ops {
		if o.Type == oracle.Ok {
			n++
		}
	}
	return n
}

// Observed reports whether any operation succeeded in seeing the system's state.
// A history in which none did is valid whatever the system had done.
func Observed(ops []*Op) bool {
	return slices.ContainsFunc(ops, func(o *Op) bool { return o.Type == oracle.Ok && o.observes() })
}

func (o *Op) observes() bool {
	if !isTransaction(o.F) {
		return !isWrite(o.F)
	}
	for step := range Elements(o.Value) {
		var parts [3][]byte
		if Unpack(step, parts[:]) && isReadStep(parts[0]) {
			return true
		}
	}
	return false
}

// Backwards finds an operation whose times show that the file is not in the order
// of events, or nil. Records that are stamped and then race to be written do not:
// it takes one that ended before an earlier one began, or overlapping times in a
// file where no operations overlap.
func Backwards(ops []*Op) (overlapping *Op) {
	serial := true
	for i := 1; i < len(ops); i++ {
		before, op := ops[i-1], ops[i]
		serial = serial && before.Return != oracle.Never && before.Return < op.Invoke
		switch {
		case op.End == 0:
		case op.End < before.Start:
			return op
		case op.Start != 0 && op.Start < before.End:
			overlapping = cmp.Or(overlapping, op)
		}
	}
	if !serial {
		return nil
	}
	return overlapping
}

// WrongModel blames an operation that the model does not have.
func (o *Op) WrongModel(model, has string) error {
	return o.Errorf("f is %q, but the %s model has only %s", Brief([]byte(o.F)), model, has)
}
