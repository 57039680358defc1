// Package script runs JavaScript that has no ambient authority: no files,
// network, processes, wall clock or unseeded randomness. A program reaches the
// functions that are bound for it, assert and console, and nothing else.
//
// A program is the body of a strict async function, so it may return and await.
// It runs in a process of its own, because goja can neither bound memory nor
// interrupt a native call.
package script

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// Program is a source and everything that it may reach.
type Program struct {
	Name   string // for messages
	Source string
	Seed   uint64 // of Math.random
	Limits Limits
	// Whole is for a program that counts by what it does, and not by what it returns.
	// It ends as Returned only if no part of it was seen to be left undone.
	Whole bool
	// Funcs and Values are keyed by global name; "a.b" is the member b of an object a.
	Funcs  map[string]Func
	Values map[string]any
}

// Func is a bound function. Its result reaches the program as JSON, and its
// error as the value {ok: false, error: "..."}, unless Abort made it. Calls come
// one at a time, and must return soon after ctx is done.
type Func func(ctx context.Context, call Call) (any, error)

// Limits are a program's ceilings. A zero field has its default.
type Limits struct {
	Compute time.Duration // processor time, so neither waiting in a Func nor a busy host uses it up
	Wall    time.Duration // from start to end; no limit by default
	Memory  int           // bytes in use
	Stack   int           // nested JavaScript calls
	Calls   int           // of Funcs
	Result  int           // bytes of JSON returned
}

// Filled returns the limits with their defaults.
func (l Limits) Filled() Limits {
	l.Compute = cmp.Or(l.Compute, 5*time.Second)
	l.Memory = cmp.Or(l.Memory, 256<<20)
	l.Stack = cmp.Or(l.Stack, 2000)
	l.Calls = cmp.Or(l.Calls, 10000)
	l.Result = cmp.Or(l.Result, 64<<10)
	return l
}

// End is how a program ended. Only Returned is a success.
type End string

// The ways in which a program ends.
const (
	Returned   End = "returned"
	Asserted   End = "assertion"
	Threw      End = "exception" // also a syntax error, a rejection that nothing handled, an await that cannot end
	Exceeded   End = "ceiling"
	Unfinished End = "unfinished" // only a Whole program
	Cancelled  End = "cancelled"
	Aborted    End = "aborted" // by a Func
	Broken     End = "broken"  // the engine or the host failed
)

// Ceiling names one of the Limits.
type Ceiling string

// The ceilings.
const (
	CeilingCompute Ceiling = "time"
	CeilingWall    Ceiling = "wall"
	CeilingMemory  Ceiling = "memory"
	CeilingStack   Ceiling = "stack"
	CeilingCalls   Ceiling = "calls"
	CeilingResult  Ceiling = "result"
)

// Outcome is what became of a program. Message and Console hold the program's own text.
type Outcome struct {
	End     End
	Value   json.RawMessage `json:",omitempty"` // what it Returned; null for nothing
	Message string
	Line    int // 0 if unknown
	Ceiling Ceiling
	Calls   int
	Console []string
	Err     error `json:"-"` // what a Func Aborted with, or a *SyntaxError
}

// String says in a sentence how the program ended.
func (o Outcome) String() string {
	at := ""
	if o.Line > 0 {
		at = fmt.Sprintf(" at line %d", o.Line)
	}
	switch o.End {
	case Returned:
		return "the program returned"
	case Asserted:
		return fmt.Sprintf("an assertion failed%s: %s", at, o.Message)
	case Threw, Unfinished:
		return fmt.Sprintf("the program failed%s: %s", at, o.Message)
	case Exceeded:
		return fmt.Sprintf("the program met its %s ceiling%s: %s", o.Ceiling, at, o.Message)
	case Cancelled:
		return "the program was cancelled"
	case Aborted:
		return fmt.Sprintf("the program was stopped%s: %s", at, o.Message)
	default:
		return "the program could not be run: " + o.Message
	}
}

// exceeded is the outcome of meeting a ceiling.
func (l Limits) exceeded(c Ceiling) Outcome {
	return Outcome{End: Exceeded, Ceiling: c, Message: map[Ceiling]string{
		CeilingCompute: fmt.Sprintf("it computed for more than %s", l.Compute),
		CeilingWall:    fmt.Sprintf("it took more than %s", l.Wall),
		CeilingMemory:  fmt.Sprintf("it needed more than %d MiB", l.Memory>>20),
		CeilingStack: fmt.Sprintf("its calls are nested more than %d deep, or its data or its source too deeply",
			l.Stack),
		CeilingCalls:  fmt.Sprintf("it made more than %d calls", l.Calls),
		CeilingResult: fmt.Sprintf("its result is more than %d bytes of JSON, and none of it was kept", l.Result),
	}[c]}
}
