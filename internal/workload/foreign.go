package workload

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// Foreign is what thesis check must know to take a history that was recorded anywhere.
type Foreign struct {
	// Keyed says that each key is judged by itself, and that a key may be written as Jepsen's [key value].
	Keyed bool
	// Timeless, if set, reports whether the verdict on a history owes nothing to real time.
	Timeless func([]*history.Op) bool
	// Vacuity returns why the history would be valid even if the system did nothing, or nil. It is
	// given the operations of each key or, unless Keyed, all of them as one group.
	Vacuity func(groups [][]*history.Op) error
	// Translate, if set, rewrites operations as the workload's clients would have recorded them, for its Checks
	// and its Chart. They stay in order of invocation. It may leave out what has no bearing on the witness, and
	// may make several of one, which then share its Invoke.
	Translate func(ops, witness []*history.Op) []oracle.Op
	// Control is a small history that the oracle must reject under any options. It has times, which
	// within needs. Only a workload that has Certify may do without.
	Control string
	// Writes tells the operations that the option within counts from.
	Writes func(*history.Op) bool
}

// ErrEmpty is the usual Vacuity of collections.
var ErrEmpty = errors.New("every read was empty")

// HasElements reports whether a canonical value is a list, and not the empty one.
func HasElements(list []byte) bool { return history.IsList(list) && len(list) > len("[]") }

// HasFinal reports whether any operation is marked final.
func HasFinal(ops []*history.Op) bool {
	return slices.ContainsFunc(ops, func(op *history.Op) bool { return op.Final })
}

// Unseen is the Vacuity of keys that hold one value, and begin with one of first.
func Unseen(first ...string) func([][]*history.Op) error {
	return func(groups [][]*history.Op) error {
		for _, ops := range groups {
			for _, op := range ops {
				seen, reads := op.Value, op.F == "read" || op.F == "get"
				if op.F == "cas" {
					seen, _, reads = history.Pair(op.Value)
				}
				if op.Type == oracle.Ok && reads && !slices.Contains(first, string(seen)) {
					return nil
				}
			}
		}
		return errors.New("no read saw anything but the first value")
	}
}

// OnKeysOf copies the operations on the keys of a witness, or all of them if there is none.
func OnKeysOf(ops, witness []*history.Op) []oracle.Op {
	if witness != nil {
		keys := map[string]bool{}
		for _, op := range witness {
			keys[op.Key] = true
		}
		ops = slices.DeleteFunc(slices.Clone(ops), func(op *history.Op) bool { return !keys[op.Key] })
	}
	copies := make([]oracle.Op, len(ops))
	for i, op := range ops {
		copies[i] = op.Op
	}
	return copies
}

// Numbers stands an integer for each value, since a workload's elements are integers.
type Numbers struct{ *history.Numbering }

// NewNumbers returns Numbers that have met no value.
func NewNumbers() Numbers { return Numbers{history.NewNumbering(0)} }

// One returns the number of a value, as JSON.
func (n Numbers) One(value []byte) []byte { return strconv.AppendInt(nil, int64(n.Of(value)), 10) }

// List numbers the elements of a list.
func (n Numbers) List(value []byte) []byte {
	list := []byte("[")
	for e := range history.Elements(value) {
		list = append(strconv.AppendInt(list, int64(n.Of(e)), 10), ',')
	}
	return append(bytes.TrimSuffix(list, []byte(",")), ']')
}
