package oracle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Type says what a line of a history reports.
type Type string

// An operation is one Invoke and then one of the other three.
const (
	Invoke Type = "invoke"
	// Ok means that the operation happened.
	Ok Type = "ok"
	// Fail means that it certainly did not happen, and says nothing else.
	Fail Type = "fail"
	// Info means that it may have happened, or may yet.
	Info Type = "info"
)

// Record is one line of a history. Line order decides what preceded what; Time,
// in nanoseconds since the load began, is for people.
type Record struct {
	Index   int64           `json:"index"`
	Time    int64           `json:"time"`
	Process int64           `json:"process"`
	Type    Type            `json:"type"`
	F       string          `json:"f"`
	Key     string          `json:"key,omitempty"`
	Value   json.RawMessage `json:"value"`
	// Node is the node that was asked and, in a completion, the one that answered.
	Node  string `json:"node,omitempty"`
	Error string `json:"error,omitempty"`
	// Final marks the reads made after recovery.
	Final bool `json:"final,omitempty"`
}

// Never is the Return of an operation that has no completion.
const Never int64 = -1

// Op is an invoke joined with its completion.
type Op struct {
	// Invoke and Return are positions among the history's records, from 0.
	Invoke int64 `json:"invoke"`
	Return int64 `json:"return"`
	// Start and End are the times of those records.
	Start   int64  `json:"start,omitempty"`
	End     int64  `json:"end,omitempty"`
	Process int64  `json:"process"`
	Type    Type   `json:"type"`
	F       string `json:"f"`
	Key     string `json:"key,omitempty"`
	// Value is the completion's for an ok operation, otherwise the invoke's.
	Value json.RawMessage `json:"value,omitempty"`
	// Asked is the invoke's value, where the completion's is an answer that does not repeat it: the
	// element of a send, whose Value is its offset.
	Asked json.RawMessage `json:"asked,omitempty"`
	Node  string          `json:"node,omitempty"`
	Error string          `json:"error,omitempty"`
	Final bool            `json:"final,omitempty"`
}

// Complete ends the operation with its completion.
func (op *Op) Complete(r Record) {
	op.Return, op.End, op.Type, op.Node, op.Error = r.Index, r.Time, r.Type, r.Node, r.Error
	if r.Type != Ok {
		return
	}
	if KeepsAsked(op.F) {
		op.Asked = op.Value
	}
	op.Value = r.Value
}

// KeepsAsked reports whether a successful operation of some name has Asked.
func KeepsAsked(f string) bool { return f == "send" || f == "poll" }

// ReadLines decodes JSON Lines, such as a history's Records or a world's Events.
func ReadLines[T any](r io.Reader) ([]T, error) {
	var all []T
	for dec := json.NewDecoder(r); ; {
		var v T
		if err := dec.Decode(&v); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, fmt.Errorf("line %d: %w", len(all)+1, err)
		}
		all = append(all, v)
	}
}

// Pair joins each invoke with its completion, in order of invocation. An
// operation that is still open at the end is Info.
func Pair(history []Record) ([]Op, error) {
	ops := make([]Op, 0, len(history)/2)
	open := map[int64]int{}
	for i, r := range history {
		at, isOpen := open[r.Process]
		switch {
		case r.Index != int64(i):
			return nil, fmt.Errorf("line %d: index %d is out of sequence", i+1, r.Index)
		case r.Type == Invoke && isOpen:
			return nil, fmt.Errorf("line %d: process %d already has an open operation", i+1, r.Process)
		case r.Type == Invoke:
			open[r.Process] = len(ops)
			ops = append(ops, Op{
				Invoke: r.Index, Return: Never, Start: r.Time, Process: r.Process, Type: Info,
				F: r.F, Key: r.Key, Value: r.Value, Node: r.Node, Final: r.Final,
			})
		case r.Type != Ok && r.Type != Fail && r.Type != Info:
			return nil, fmt.Errorf("line %d: unknown type %q", i+1, r.Type)
		case !isOpen || ops[at].F != r.F || ops[at].Key != r.Key:
			return nil, fmt.Errorf("line %d: process %d completes an operation that it did not invoke", i+1, r.Process)
		default:
			ops[at].Complete(r)
			delete(open, r.Process)
		}
	}
	return ops, nil
}
