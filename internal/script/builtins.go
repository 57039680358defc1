package script

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/dop251/goja"

	"github.com/thesis/thesis/internal/text"
)

const (
	maxArguments = 1 << 20  // bytes of JSON in one call
	maxMessage   = 2000     // characters of an assertion, an exception or a line of the console
	maxConsole   = 16 << 10 // bytes of all such lines
)

// call asks the parent, and waits.
func (e *engine) call(name string, arguments []goja.Value) goja.Value {
	call, room := Call{Name: name, Line: e.line()}, maxArguments
	for _, argument := range arguments {
		encoded, err := e.codec.encodeArgument(argument, room)
		if exception, ok := errors.AsType[*goja.Exception](err); ok {
			panic(exception)
		}
		if err != nil {
			outcome := e.failure(err)
			if outcome.Line = call.Line; outcome.Ceiling == CeilingResult {
				outcome.Message = fmt.Sprintf("the arguments of %s are more than %d bytes of JSON", name, maxArguments)
			}
			e.end(outcome)
		}
		call.Args, room = append(call.Args, encoded), room-len(encoded)
	}
	var answer []byte
	e.meter.paused(func() {
		e.report(report{Call: &call})
		answer = <-e.answers
	})
	return e.codec.decode(answer)
}

func (e *engine) assert(call goja.FunctionCall) goja.Value {
	condition := call.Argument(0)
	if condition.ToBoolean() {
		if mistake := e.alwaysTrue(condition, call.Argument(1)); mistake != "" {
			e.end(Outcome{End: Threw, Line: e.line(), Message: "assert was given " + mistake})
		}
		return goja.Undefined()
	}
	// Showing the message may run the program's code, so the parent is told first.
	outcome := Outcome{End: Asserted, Line: e.line(), Message: "the condition is false"}
	e.report(report{Latched: &outcome})
	if message := call.Argument(1); !goja.IsUndefined(message) {
		outcome.Message = e.codec.show(message)
	}
	e.end(outcome)
	return nil
}

// alwaysTrue describes a condition that looks like a check and cannot fail.
func (e *engine) alwaysTrue(condition, message goja.Value) string {
	if goja.IsString(condition) && message.ExportType() == reflect.TypeFor[bool]() {
		return "its message first, which is always true: the condition comes first"
	}
	object, ok := condition.(*goja.Object)
	if !ok {
		return ""
	}
	if _, callable := goja.AssertFunction(object); callable {
		return "a function, which is always true: call it"
	}
	if e.codec.is(object, "Promise") {
		return "a promise, which is always true: await it"
	}
	if object.ClassName() == "Array" && object.Get("length").ToInteger() == 0 {
		return "an empty array, which is true as any array is: test its length"
	}
	if ok := object.Get("ok"); ok != nil && ok.StrictEquals(e.vm.ToValue(false)) {
		return "a refusal, which is always true: test its ok: " + e.codec.show(object)
	}
	return ""
}

func (e *engine) print(call goja.FunctionCall) goja.Value {
	if e.printed > maxConsole {
		return goja.Undefined()
	}
	words := make([]string, len(call.Arguments))
	for i, argument := range call.Arguments {
		words[i] = e.codec.show(argument)
	}
	line := text.Clip(strings.Join(words, " "), maxMessage)
	if e.printed += len(line) + 16; e.printed > maxConsole {
		line = fmt.Sprintf("[the console is full at %d KiB: this line and later ones are left out]", maxConsole>>10)
	}
	e.report(report{Console: &line})
	return goja.Undefined()
}
