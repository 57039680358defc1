package html

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"reflect"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/corpus/stats"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"clip": clip, "first": first, "more": more, "number": number, "plural": plural, "join": strings.Join,
		"seconds": seconds, "lapse": lapse, "utc": utc, "sign": sign, "tone": tone, "shell": text.ShellWord,
		"op": describeOp, "event": describeEvent, "ratio": stats.Describe, "worth": stats.Worth,
		"words": func(name string) string { return strings.ReplaceAll(name, "_", " ") },
	}
}

// clip escapes before it shortens, so that the bound holds for what is shown.
func clip(most int, s string) string { return text.Clip(text.Escape(s), most) }

// FORWARD: reach.go calls clip instead.
var fit = clip

// first is the start of a list, and more owns up to the rest.
func first(n int, list any) any {
	v := reflect.ValueOf(list)
	return v.Slice(0, min(n, v.Len())).Interface()
}

func more(n int, list any, where string) string {
	if rest := reflect.ValueOf(list).Len() - n; rest > 0 {
		return fmt.Sprintf("%s more left out: see %s.", number(rest), where)
	}
	return ""
}

// number spells any integer with commas.
func number(n any) string {
	text := fmt.Sprint(n)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func plural(n any, noun string) string { return text.Plural(number(n), noun) }

func seconds(nanoseconds int64) string { return fmt.Sprintf("%.4fs", float64(nanoseconds)/1e9) }

// lapse spells a length of time in three digits.
func lapse(nanoseconds int64) string {
	d, unit := time.Duration(nanoseconds), time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}

func utc(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05Z") }

// sign and tone tell verdicts apart, without colour and with it.
func sign(v schema.Verdict) string {
	return cmp.Or(map[schema.Verdict]string{schema.Pass: "✓", schema.Fail: "✕"}[v], "?")
}

func tone(v schema.Verdict) string {
	return cmp.Or(map[schema.Verdict]string{schema.Pass: "good", schema.Fail: "bad"}[v], "unsure")
}

func describeOp(op oracle.Op) string { return strings.Join(actions(op), "; ") }

// actions puts an operation in words, a phrase for each step of a transaction.
func actions(op oracle.Op) []string {
	var steps [][3]json.RawMessage
	if (op.F == "txn" || op.F == "") && json.Unmarshal(op.Value, &steps) == nil && len(steps) > 0 {
		phrases := make([]string, len(steps))
		for i, s := range steps {
			phrases[i] = action(strings.Trim(string(s[0]), `":`), strings.Trim(string(s[1]), `"`), s[2], op.Type)
		}
		return phrases
	}
	return []string{action(op.F, op.Key, op.Value, op.Type)}
}

func action(f, key string, raw json.RawMessage, outcome oracle.Type) string {
	var pair []json.RawMessage
	value := cmp.Or(string(raw), "null")
	if f == "r" {
		f = "read"
	}
	subject := strings.TrimSpace(f + " " + key)
	switch read := f == "read" || f == "get"; {
	case read && outcome == oracle.Ok:
		return subject + " → " + value
	case value == "null":
		return subject
	case f == "cas" && json.Unmarshal(raw, &pair) == nil && len(pair) == 2:
		return fmt.Sprintf("%s from %s to %s", subject, pair[0], pair[1])
	case (f == "append" || f == "add") && key != "":
		return f + " " + value + " to " + key
	case !read && key != "":
		return subject + " = " + value
	}
	return subject + " " + value
}

func describeEvent(e oracle.Event) string {
	switch {
	case e.Exit != nil && e.Exit.Signal != "":
		return fmt.Sprintf("%s was ended by %s (cause: %s)", e.Service, e.Exit.Signal, e.Exit.Cause)
	case e.Exit != nil:
		return fmt.Sprintf("%s exited with status %d (cause: %s)", e.Service, e.Exit.Status, e.Exit.Cause)
	case e.Type == schema.EventAssertion:
		return "an assertion failed: " + e.Message
	case e.Type == oracle.EventStart:
		return e.Service + " was started"
	case e.Type == oracle.EventRole:
		return e.Service + " is " + e.Message
	case e.Type == oracle.EventFault:
		return fmt.Sprintf("fault %d took effect on %s: %s", e.Fault, strings.Join(e.Services, ", "), e.Message)
	case e.Type == oracle.EventProof:
		return fmt.Sprintf("fault %d proved its effect", e.Fault)
	case e.Type == oracle.EventHeal:
		return fmt.Sprintf("fault %d was healed", e.Fault)
	}
	return strings.Join(strings.Fields(fmt.Sprint(e.Type, " ", e.Phase, " ", e.Service, " ", strings.Join(e.Services, ", "), " ", e.Code, " ", e.Message)), " ")
}
