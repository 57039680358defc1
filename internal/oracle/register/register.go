// Package register decides whether reads, writes and compare-and-sets are
// linearizable, key by key. A key whose written values are unique takes
// O(n log n); any other is searched.
package register

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/search"
	"github.com/thesis/thesis/pkg/oracle"
)

// The classes of violation.
const (
	// UnwrittenValue: an operation saw a value that had not been written, or only by a write that was refused.
	UnwrittenValue = "unwritten-value"
	// StaleRead: a read returned a value that had been replaced.
	StaleRead = "stale-read"
	// RolledBackWrite: a write that had been acknowledged or read was undone, and the value before it came back.
	RolledBackWrite = "rolled-back-write"
	// LostUpdate: a compare-and-set succeeded on a value that had been replaced.
	LostUpdate = "lost-update"
)

// precedence decides which class comes first in a history that shows several, so
// that reruns of one bug tend to agree.
var precedence = []string{UnwrittenValue, StaleRead, RolledBackWrite, LostUpdate}

// Options adjust a check.
type Options struct {
	// Initial is every register's first value, as canonical JSON. The default is null.
	Initial []byte
	// Brief leaves a long run of earlier compare-and-sets out of a witness.
	Brief bool
	// Foreign says that the history is not a world's, so its registers may have begun with any value.
	Foreign bool
	Limits  search.Limits
}

// Oracle is this model's oracle.
var Oracle = definition.OfHistory("linearizable-kv", judge, "register", "cas-register")

type givenOptions struct {
	definition.Options
	Initial json.RawMessage `json:"initial"`
}

func judge(h definition.History, given givenOptions) (_ oracle.Finding, err error) {
	opts := Options{Brief: given.Brief, Foreign: h.Foreign, Limits: h.Limits}
	if given.Initial != nil {
		if opts.Initial, err = history.Canonical(given.Initial); err != nil {
			return oracle.Finding{}, fmt.Errorf("option initial: %w", err)
		}
	}
	return Check(h.Ops, opts)
}

// Check judges a history. The error blames an operation that is not a register's.
func Check(ops []*history.Op, opts Options) (oracle.Finding, error) {
	if opts.Initial == nil {
		opts.Initial = []byte(history.Null)
	}
	groups, err := history.ByKey(ops)
	if err != nil {
		return oracle.Finding{}, err
	}
	var (
		certificate = make([]int64, 0, len(ops))
		worst       *anomaly
		// wrong holds the keys with unique values that are not linearizable.
		wrong, repeating []*key
		problems         []search.Problem[value]
	)
	for _, group := range groups {
		k, err := newKey(group, opts.Initial)
		if err != nil {
			return oracle.Finding{}, err
		}
		if !k.unique() {
			repeating, problems = append(repeating, k), append(problems, k.problem())
			continue
		}
		var a *anomaly
		if certificate, a = k.linearize(certificate); a != nil {
			wrong, worst = append(wrong, k), earlier(worst, a)
		}
	}
	if worst == nil {
		finding := search.Keys(problems, opts.Limits, func(i int, r search.Result) oracle.Finding {
			worst = repeating[i].searched(r)
			return oracle.Finding{}
		})
		if finding.Status == oracle.OK {
			finding.Certificate = append(certificate, finding.Certificate...)
		}
		if worst == nil {
			return finding, nil
		}
	}
	return report(everyClass(worst, wrong, repeating, opts), opts), nil
}

// report lists the anomalies that porcupine confirms. If there is none, it says why the first is not.
func report(anomalies []*anomaly, opts Options) oracle.Finding {
	var confirmed history.Violations
	findings := make([]oracle.Finding, len(anomalies))
	for i, a := range anomalies {
		findings[i] = a.finding(opts)
		confirmed.Add(&findings[i])
	}
	return *cmp.Or(confirmed.Finding(), &findings[0])
}

// anomaly is a violation on one key.
type anomaly struct {
	*key
	class, message string
	// core are the operations that the steps speak of, and rest any more that the proof needs.
	core, rest []int
	// omitted counts the operations of the proof that are not in core.
	omitted int
	steps   []oracle.Step
	// refused is a failed operation that would have written what the first of core saw.
	refused *history.Op
}

// earlier returns the anomaly to report first. Either may be nil.
func earlier(a, b *anomaly) *anomaly {
	if a == nil || b != nil && b.compare(a) < 0 {
		return b
	}
	return a
}

func (a *anomaly) compare(b *anomaly) int {
	return cmp.Or(
		cmp.Compare(slices.Index(precedence, a.class), slices.Index(precedence, b.class)),
		cmp.Compare(a.ops[slices.Max(a.core)].Invoke, b.ops[slices.Max(b.core)].Invoke))
}

// finding reports the anomaly, once porcupine has rejected it.
func (a *anomaly) finding(opts Options) oracle.Finding {
	core := slices.Compact(slices.Sorted(slices.Values(a.core)))
	// With repeated values the closure can be most of the history. Porcupine found
	// such an anomaly in the first place, so only a whole witness is worth its cost.
	most := len(a.ops)
	if opts.Brief && !a.unique() {
		most = history.Handful
	}
	closure, complete := a.closure(slices.Concat(core, a.rest), most)
	whole := history.Pick(a.ops, closure)
	if complete {
		if refusal := a.confirm(whole, opts); refusal != nil {
			return *refusal
		}
		a.omitted = len(whole) - len(core)
	}
	if !complete || opts.Brief && len(whole) > history.Handful {
		if whole = history.Pick(a.ops, core); a.omitted > 0 {
			a.steps = append(a.steps, history.Omitted(a.omitted))
		}
	}
	if a.refused != nil {
		whole = append(whole, a.refused)
		a.steps = append(a.steps, history.Say("The %s #%d would have written it, but it failed. "+
			"So either that answer was wrong, or it could be seen before it was rolled back.",
			a.refused.F, a.refused.Invoke))
	}
	if a.class == UnwrittenValue && opts.Foreign && a.mayBeFirst(a.core[0]) {
		a.steps = append(a.steps, a.suggestInitial(a.core[0]))
	}
	return oracle.Finding{Status: oracle.Violation, Class: a.class, Message: a.message, Witness: history.Witness(whole, a.steps...)}
}

// confirm returns nil if porcupine rejects a witness, and otherwise what to say instead.
func (a *anomaly) confirm(witness []*history.Op, opts Options) *oracle.Finding {
	status := oracle.Unknown
	if part, err := newKey(witness, opts.Initial); err == nil {
		status = part.problem().Decide(opts.Limits)
	}
	switch status {
	case oracle.Violation:
		return nil
	case oracle.Limit:
		return &oracle.Finding{Status: status, Message: "Porcupine reached a limit in confirming this: " + a.message}
	default:
		return &oracle.Finding{Status: oracle.Unknown, Message: "Porcupine did not confirm this: " + a.message}
	}
}

// newAnomaly blames an operation for the value that it saw.
func (k *key) newAnomaly(class string, culprit int, others []int, steps ...oracle.Step) *anomaly {
	why := "which had been replaced"
	switch {
	case class == UnwrittenValue:
		why = "which had not been written"
	case k.acts[culprit].needs == initial && string(k.values[initial]) == history.Null:
		why = "as if nothing had been written"
	}
	return &anomaly{
		key: k, class: class, message: k.saw(culprit, why), core: append([]int{culprit}, others...), steps: steps,
	}
}

// saw is the sentence that says what an operation saw, and why it should not have.
func (k *key) saw(op int, why string) string {
	what := "A read" + k.ops[op].OnKey() + " returned"
	if k.acts[op].makes != none {
		what = "A compare-and-set" + k.ops[op].OnKey() + " succeeded on"
	}
	return fmt.Sprintf("%s %s, %s.", what, k.text(k.acts[op].needs), why)
}

// lateClass is the class of an operation that saw a value after it was replaced.
func (k *key) lateClass(op int) string {
	if k.acts[op].makes == none {
		return StaleRead
	}
	return LostUpdate
}
