package script

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/text"
)

// Engine is the process that Run and Check start.
var Engine = child.Role{Name: "thesis-script", Main: serve}

// engine is the process that runs one program. Every ending is an exit, so no
// catch or finally can follow one.
type engine struct {
	order
	vm      *goja.Runtime
	codec   codec
	meter   *meter
	answers chan json.RawMessage
	printed int // bytes of console output

	unhandled map[*goja.Promise]int // rejected, by when
	rejected  int
	loose     looseEnds

	writing sync.Mutex
	reports *json.Encoder
}

func serve() {
	time.Local = time.UTC // before any timer reads it
	e := &engine{
		answers: make(chan json.RawMessage), reports: json.NewEncoder(os.Stdout), unhandled: map[*goja.Promise]int{},
	}
	e.reports.SetEscapeHTML(false)
	parent := json.NewDecoder(os.Stdin)
	if err := parent.Decode(&e.order); err != nil {
		os.Exit(1)
	}
	go func() {
		for {
			var answer json.RawMessage
			if err := parent.Decode(&answer); err != nil {
				os.Exit(1) // the parent is gone
			}
			e.answers <- answer
		}
	}()
	var err error
	if e.meter, err = startMeter(e.Limits, func(c Ceiling) { e.end(e.Limits.exceeded(c)) }); err != nil {
		e.end(Outcome{End: Broken, Message: "setting its limits: " + err.Error()})
	}
	e.end(e.run())
}

func (e *engine) report(r report) {
	e.writing.Lock()
	defer e.writing.Unlock()
	if err := e.reports.Encode(r); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	if r.Ended != nil || r.Syntax != nil {
		os.Exit(0)
	}
}

// end does not return.
func (e *engine) end(o Outcome) {
	o.Message = text.Clip(o.Message, maxMessage)
	e.report(report{Ended: &o})
}

func (e *engine) run() Outcome {
	if e.Whole {
		e.Source += "\n;return " + lastLine
	}
	program, syntax := compile(e.Name, e.Source)
	if syntax != nil {
		e.report(report{Syntax: syntax})
	}
	if e.OnlyCheck {
		return Outcome{End: Returned}
	}
	e.furnish()
	value, err := e.vm.RunProgram(program)
	if body, ok := goja.AssertFunction(value); ok {
		value, err = body(goja.Undefined()) // and every job that its promises queue
	}
	if err != nil {
		return e.failure(err)
	}
	main := value.Export().(*goja.Promise)
	if main.State() == goja.PromiseStateRejected {
		return e.thrown("", main.Result())
	}
	var result json.RawMessage
	if main.State() == goja.PromiseStateFulfilled {
		if result, err = e.codec.encode(main.Result(), e.Limits.Result); err != nil {
			return e.failure(err)
		}
	}
	if len(e.unhandled) > 0 {
		earlier := func(a, b *goja.Promise) int { return e.unhandled[a] - e.unhandled[b] }
		first := slices.MinFunc(slices.Collect(maps.Keys(e.unhandled)), earlier)
		return e.thrown("nothing handled a rejected promise: ", first.Result())
	}
	if result == nil {
		return Outcome{End: Threw, Message: neverSettled}
	}
	if e.Whole {
		return e.endOfWhole(string(result))
	}
	return Outcome{End: Returned, Value: result}
}

// furnish makes the runtime, with all that the program may reach.
func (e *engine) furnish() {
	random := prng.New(int64(e.Seed), "script", 0)
	e.vm = goja.New()
	e.vm.SetParserOptions(parser.WithDisableSourceMaps) // or eval would read the file that a comment names
	e.vm.SetTimeSource(func() time.Time { return time.Unix(0, 0) })
	e.vm.SetRandSource(func() float64 { return float64(random.Uint64()>>11) / (1 << 53) })
	e.vm.SetMaxCallStackSize(e.Limits.Stack)
	e.vm.SetPromiseRejectionTracker(func(p *goja.Promise, what goja.PromiseRejectionOperation) {
		delete(e.unhandled, p)
		if what == goja.PromiseRejectionReject {
			e.rejected++
			e.unhandled[p] = e.rejected
			e.loose.thrown = cmp.Or(e.loose.thrown, p.Result())
		}
	})
	if e.Whole {
		e.loose.vm = e.vm
		e.vm.SetAsyncContextTracker(&e.loose)
	}
	e.codec = newCodec(e.vm)
	e.define("assert", e.assert)
	for _, level := range []string{"log", "info", "warn", "debug"} {
		e.define("console."+level, e.print)
	}
	e.define("console.error", e.printError)
	for _, name := range slices.Sorted(maps.Keys(e.Values)) {
		e.define(name, e.codec.decode(e.Values[name]))
	}
	for _, name := range e.Funcs {
		e.define(name, func(call goja.FunctionCall) goja.Value { return e.call(name, call.Arguments) })
	}
}

// define binds a name so that it cannot be assigned to.
func (e *engine) define(name string, value any) {
	owner := e.vm.GlobalObject()
	path := strings.Split(name, ".")
	for i, key := range path {
		if i == len(path)-1 {
			e.fix(owner, key, e.vm.ToValue(value))
			return
		}
		if owner.Get(key) == nil {
			e.fix(owner, key, e.vm.NewObject())
		}
		owner = owner.Get(key).ToObject(e.vm)
	}
}

func (e *engine) fix(owner *goja.Object, key string, value goja.Value) {
	if err := owner.DefineDataProperty(key, value, goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_TRUE); err != nil {
		e.end(Outcome{End: Broken, Message: fmt.Sprintf("binding %s: %v", key, err)})
	}
}

// line is where in its source the program is.
func (e *engine) line() int { return e.lineOf(e.vm.CaptureCallStack(16, nil)) }

func (e *engine) lineOf(stack []goja.StackFrame) int {
	for _, frame := range stack {
		if frame.SrcName() == e.Name {
			return frame.Position().Line
		}
	}
	return 0
}

// failure is the outcome of an error from the runtime.
func (e *engine) failure(err error) Outcome {
	if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		outcome := e.Limits.exceeded(CeilingStack)
		outcome.Line = e.lineOf(overflow.Stack())
		return outcome
	}
	if exception, ok := errors.AsType[*goja.Exception](err); ok {
		return e.thrown("", exception.Value())
	}
	switch {
	case errors.Is(err, errLarge):
		return e.Limits.exceeded(CeilingResult)
	case errors.Is(err, errDeep):
		return e.Limits.exceeded(CeilingStack)
	}
	return Outcome{End: Broken, Message: err.Error()}
}

// thrown is the outcome of a value that nothing caught.
func (e *engine) thrown(prefix string, value goja.Value) Outcome {
	outcome := Outcome{End: Threw, Message: prefix + e.codec.show(value)}
	place := regexp.MustCompile(`\tat (?:.*\()?` + regexp.QuoteMeta(e.Name) + `:(\d+):\d+`)
	if found := place.FindStringSubmatch(e.codec.stack(value)); found != nil {
		outcome.Line, _ = strconv.Atoi(found[1])
	}
	return outcome
}
