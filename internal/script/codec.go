package script

import (
	"encoding/json"
	"errors"

	"github.com/dop251/goja"

	"github.com/thesis/thesis/internal/text"
)

// maxDepth keeps values well within what any reader of JSON accepts.
const maxDepth = 200

var (
	errLarge = errors.New("the value is too large")
	errDeep  = errors.New("the value is nested too deeply")
)

// codec turns values into JSON and back, with built-ins taken before the program could replace them.
type codec struct {
	vm               *goja.Runtime
	stringify, parse goja.Callable
	toString         goja.Callable
	prototypes       map[string]*goja.Object
}

func newCodec(vm *goja.Runtime) codec {
	c := codec{vm: vm, prototypes: map[string]*goja.Object{}}
	c.stringify, _ = goja.AssertFunction(vm.Get("JSON").ToObject(vm).Get("stringify"))
	c.parse, _ = goja.AssertFunction(vm.Get("JSON").ToObject(vm).Get("parse"))
	c.toString, _ = goja.AssertFunction(vm.Get("String"))
	for _, class := range []string{"Promise", "Map", "Set"} {
		c.prototypes[class] = vm.Get(class).ToObject(vm).Get("prototype").ToObject(vm)
	}
	return c
}

func (c codec) is(object *goja.Object, class string) bool {
	return object.Prototype() == c.prototypes[class]
}

func (c codec) decode(text []byte) goja.Value {
	value, err := c.parse(goja.Undefined(), c.vm.ToValue(string(text)))
	if err != nil {
		panic(err)
	}
	return value
}

// encode returns a value as at most limit bytes of JSON.
func (c codec) encode(value goja.Value, limit int) (json.RawMessage, error) {
	return c.encodeWith(c.faithful, value, limit)
}

// encodeArgument keeps a member that is undefined, as null, so that a Func can tell it from one that was left out.
func (c codec) encodeArgument(value goja.Value, limit int) (json.RawMessage, error) {
	return c.encodeWith(func(call goja.FunctionCall) goja.Value {
		if goja.IsUndefined(call.Argument(1)) {
			return goja.Null()
		}
		return c.faithful(call)
	}, value, limit)
}

func (c codec) encodeWith(
	replacer func(goja.FunctionCall) goja.Value, value goja.Value, limit int,
) (json.RawMessage, error) {
	encoded, err := c.stringify(goja.Undefined(), value, c.vm.ToValue(replacer))
	if err != nil {
		return nil, err
	}
	text := "null"
	if !goja.IsUndefined(encoded) {
		text = encoded.String()
	}
	switch {
	case len(text) > limit:
		return nil, errLarge
	case depth(text) > maxDepth:
		return nil, errDeep
	}
	return json.RawMessage(text), nil
}

// faithful is the replacer that throws at what JSON would turn into {} or null in silence.
func (c codec) faithful(call goja.FunctionCall) goja.Value {
	value := call.Argument(1)
	refuse := func(what string) { panic(c.vm.NewTypeError("%s", "JSON cannot hold "+what)) }
	object, ok := value.(*goja.Object)
	if !ok {
		if goja.IsNaN(value) || goja.IsInfinity(value) {
			refuse(value.String())
		}
		return value
	}
	switch _, callable := goja.AssertFunction(object); {
	case callable:
		refuse("a function")
	case c.is(object, "Promise"):
		refuse("a promise: await it")
	case c.is(object, "Map"):
		refuse("a Map: use Object.fromEntries(map)")
	case c.is(object, "Set"):
		refuse("a Set: use [...set]")
	case object.ClassName() == "Error":
		return c.vm.ToValue(object.String())
	case object.ClassName() == "RegExp":
		plain := c.vm.NewObject()
		_, _ = plain.Set("regexp", object.Get("source")), plain.Set("flags", object.Get("flags"))
		return plain
	}
	return value
}

// depth is how deeply valid JSON is nested.
func depth(text string) (deepest int) {
	open, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '\\':
			i++
		case b == '"':
			quoted = !quoted
		case !quoted && (b == '[' || b == '{'):
			open++
			deepest = max(deepest, open)
		case !quoted && (b == ']' || b == '}'):
			open--
		}
	}
	return deepest
}

// show words any value for a person.
func (c codec) show(value goja.Value) string {
	if object, ok := value.(*goja.Object); ok && object.ClassName() != "Error" {
		if encoded, err := c.encode(value, maxArguments); err == nil {
			return text.Clip(string(encoded), maxMessage)
		}
	}
	shown, err := c.toString(goja.Undefined(), value)
	if err != nil {
		return "a value that cannot be shown"
	}
	return text.Clip(shown.String(), maxMessage)
}

// stack is the trace of a thrown value, if it has one.
func (c codec) stack(value goja.Value) (trace string) {
	if object, ok := value.(*goja.Object); ok {
		_ = c.vm.Try(func() {
			if stack := object.Get("stack"); stack != nil {
				trace = stack.String()
			}
		})
	}
	return trace
}
