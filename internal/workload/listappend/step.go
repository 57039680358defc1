package listappend

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// Step is ["append", key, element], or ["r", key, list] with null until the list is known.
type Step struct {
	F, Key string
	Value  json.RawMessage
}

// Appends reports whether the step is an append.
func (s Step) Appends() bool { return s.F == "append" }

// StepsOf decodes a transaction that is known to be well formed.
func StepsOf(value json.RawMessage) (steps []Step) {
	for _, step := range gjson.ParseBytes(value).Array() {
		steps = append(steps, Step{step.Get("0").Str, step.Get("1").Str, json.RawMessage(step.Get("2").Raw)})
	}
	return steps
}

// EncodeSteps is the reverse of StepsOf.
func EncodeSteps(steps []Step) json.RawMessage {
	texts := make([]string, len(steps))
	for i, step := range steps {
		texts[i] = fmt.Sprintf("[%q,%q,%s]", step.F, step.Key, step.Value)
	}
	return json.RawMessage("[" + strings.Join(texts, ",") + "]")
}
