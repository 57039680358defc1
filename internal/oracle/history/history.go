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
	"strings"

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
	// askedPair says that the invoke's value has the form [key value], and askedKey
	// that it is [key nil] where nothing is written, as only a keyed history has it.
	askedPair, askedKey bool
	// Broadcast says that the file calls this add so, as only a Maelstrom test does.
	Broadcast bool
	// hasStart and hasEnd say which of its records have a time, and strangeTime
	// that one has something else in its place.
	hasStart, hasEnd, strangeTime bool
	// Moved says that a Kafka consumer was moved in its logs: by :seek-to-beginning?, or in a :rebalance-log.
	Moved bool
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
	return Say("The proof also takes in %d%s", n, omission)
}

const omission = " more operations, which are not shown."

// Shortened reports whether a witness owns up to leaving operations out.
func Shortened(w *oracle.Witness) bool {
	return slices.ContainsFunc(w.Steps, func(s oracle.Step) bool { return strings.HasSuffix(s.Text, omission) })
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
// It refuses a history in which only some invokes name their key in that way.
func ByKey(ops []*Op) ([][]*Op, error) {
	named := slices.ContainsFunc(ops, func(o *Op) bool { return o.Key != "" })
	plain := slices.IndexFunc(ops, func(o *Op) bool { return !o.askedPair })
	if keyed := slices.IndexFunc(ops, func(o *Op) bool { return o.askedKey }); !named && plain >= 0 && keyed >= 0 {
		return nil, ops[plain].Errorf("this %s is not invoked with [key value], as the %s of line %d is",
			Brief([]byte(ops[plain].F)), Brief([]byte(ops[keyed].F)), ops[keyed].Line)
	}
	if !named && plain < 0 {
		for _, o := range ops {
			key, value, ok := Pair(o.Value)
			if !ok {
				return nil, o.Errorf("the value %s is not [key value], as that of every invoke is", Brief(o.Value))
			}
			o.Key, o.Value, o.spelling, o.askedPair, o.askedKey = Text(key), value, nil, false, false
			if asked, argument, kept := Pair(o.Asked); kept && string(asked) != string(key) {
				return nil, o.Errorf("this completes an operation on key %s, but it was invoked on %s",
					Brief(key), Brief(asked))
			} else if kept {
				o.Asked = argument
			}
		}
	}
	var groups [][]*Op
	index := map[string]int{}
	if len(ops) > 0 && !slices.ContainsFunc(ops, func(o *Op) bool { return o.Key != ops[0].Key }) {
		return [][]*Op{slices.Clone(ops)}, nil
	}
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
	switch {
	case o.IsKafka():
		return o.polls()
	case !isTransaction(o.F):
		return !isWrite(o.F) && o.F != "send" && !o.Assigns()
	}
	for step := range Elements(o.Value) {
		var parts [3][]byte
		if Unpack(step, parts[:]) && isReadStep(parts[0]) {
			return true
		}
	}
	return false
}

// WrongModel blames an operation that the model does not have.
func (o *Op) WrongModel(model, has string) error {
	return o.Errorf("f is %q, but the %s model has only %s", Brief([]byte(o.F)), model, has)
}
