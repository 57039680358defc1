package workload

import (
	"encoding/json"
	"slices"

	"github.com/thesis/thesis/pkg/schema"
)

// Operation is one thing that a client can be asked to do. Clients look their
// handlers up by it, so the reads of two workloads are two operations.
type Operation struct {
	Workload string
	// F is its name in a history.
	F string
	// ReadOnly says that it changes nothing, so any error means that it had no effect.
	ReadOnly bool
	// Returns says that a success has a value.
	Returns bool
	// Optional says that a client may lack it. It is then left out of the default mix.
	Optional bool
	// Declines, if set, is the error with which a system at work says no to it, such as "held".
	Declines string
}

// The errors with which a system at work says no.
const (
	// Mismatch: a cas found another value.
	Mismatch = "mismatch"
	// Conflict: a transaction was rolled back for the sake of another.
	Conflict = "conflict"
	// Held: a lock has another holder.
	Held = "held"
	// Insufficient: an account has less than a transfer asks for.
	Insufficient = "insufficient"
)

// Declined reports whether the error of a failed operation is one of those.
func Declined(err string) bool {
	return err == Mismatch || err == Conflict || err == Held || err == Insufficient
}

// Request is an operation with its arguments.
type Request struct {
	Operation
	Key   string
	Value json.RawMessage
	// Owner names one hold of a lock: it is new for an acquire, and the same for its release.
	Owner string
	// ID is unique in a world, and the same if the request is sent again. The load sets it.
	ID int64
}

// On returns a request for the operation.
func (o Operation) On(key string, value json.RawMessage) Request {
	return Request{Operation: o, Key: key, Value: value}
}

// Operation returns the operation of a name, or the zero value if the workload has none.
func (t Type) Operation(f string) Operation {
	if at := slices.IndexFunc(t.Operations, func(o Operation) bool { return o.F == f }); at >= 0 {
		return t.Operations[at]
	}
	return Operation{}
}

// Sent lists the operations that a world with a mix will send.
func (t Type) Sent(mix []schema.Weight) []Operation {
	return slices.DeleteFunc(slices.Clone(t.Operations), func(o Operation) bool {
		return o.Optional && !slices.ContainsFunc(mix, func(w schema.Weight) bool { return w.F == o.F })
	})
}

// Keys says which keys an operation of a history reads and which it writes.
func (t Type) Keys(f, key string, value json.RawMessage) (reads, writes []string) {
	switch {
	case t.Access != nil:
		return t.Access(f, key, value)
	case t.Operation(f).ReadOnly:
		return []string{key}, nil
	}
	return nil, []string{key}
}

// KindsOf names an operation as a mix does. A transaction can be of two kinds at once.
func (t Type) KindsOf(f string, reads, writes []string) []string {
	if t.Kinds != nil {
		return t.Kinds(reads, writes)
	}
	return []string{f}
}
