package script

import (
	"cmp"
	"slices"

	"github.com/dop251/goja"
)

const (
	// lastLine is what a line added to a Whole program returns, to tell its end from an early return.
	lastLine     = `"thesis: the last line"`
	neverSettled = "it awaits a promise that nothing can settle"
)

// looseEnds are the signs that a part of a program did not run, though its last
// line did, as after main().catch(console.error). It is a goja.AsyncContextTracker.
type looseEnds struct {
	vm *goja.Runtime
	// thrown is the first value that rejected a promise, or Error that went to console.error.
	thrown goja.Value
	// waiting counts the code that is to run once a promise is fulfilled.
	waiting int
}

// Grab is called at each await, then and catch. Only a catch is not meant to run.
func (l *looseEnds) Grab() (counted any) {
	isCatch := func(f goja.StackFrame) bool { return f.FuncName() == "catch" }
	if slices.ContainsFunc(l.vm.CaptureCallStack(2, nil), isCatch) {
		return false
	}
	l.waiting++
	return true
}

func (l *looseEnds) Resumed(counted any) {
	if counted == true {
		l.waiting--
	}
}

func (*looseEnds) Exited() {}

func (e *engine) printError(call goja.FunctionCall) goja.Value {
	for _, argument := range call.Arguments {
		if object, ok := argument.(*goja.Object); ok && object.ClassName() == "Error" {
			e.loose.thrown = cmp.Or(e.loose.thrown, argument)
		}
	}
	return e.print(call)
}

// endOfWhole is the outcome of a Whole program that has returned some JSON.
func (e *engine) endOfWhole(result string) Outcome {
	switch {
	case e.loose.thrown != nil:
		return e.thrown("it went on after an exception: ", e.loose.thrown)
	case result == "null":
		return Outcome{End: Unfinished, Message: "it returned before its last line"}
	case result != lastLine:
		return Outcome{End: Unfinished, Message: "it returned before its last line, with " + result}
	case e.loose.waiting > 0:
		return Outcome{End: Unfinished, Message: neverSettled}
	}
	return Outcome{End: Returned}
}
