package http

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/bank"
)

func (o *options) Fit(operations []workload.Operation) (refusal *client.Remark, warnings []client.Remark) {
	for _, op := range operations {
		if refusal := o.misfit(op); refusal != nil {
			return refusal, nil
		}
		if o.Retries(op) > 0 && !op.ReadOnly && !usages[op].repeatable && !slices.Contains(o.used(op), "id") {
			warnings = append(warnings, client.Remark{
				At:   []string{op.F, "retry"},
				Text: op.F + " has retry but no $id, so even a correct system may apply it twice, and FAIL",
				Hint: "send $id as its idempotency key",
			})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.Headers)) {
		refusal, warning := o.fitHeader(name, operations)
		if refusal != nil {
			return refusal, nil
		}
		warnings = append(warnings, warning...)
	}
	return nil, warnings
}

// misfit says why the request of an operation's name cannot be that operation's.
func (o *options) misfit(op workload.Operation) *client.Remark {
	r, u, used := o.request(op.F), usages[op], o.used(op)
	refuse := func(hint, format string, args ...any) *client.Remark {
		return &client.Remark{At: []string{op.F}, Text: fmt.Sprintf(format, args...), Hint: hint}
	}
	if stray := strayIn(r.texts(), u.variables()); stray != "" {
		return refuse("give this profile a "+op.F+" of its own",
			"the %s workload's %s cannot use %s; it has %s", op.Workload, op.F, stray, listed(u.variables()))
	}
	// A transfer's value holds all that it needs.
	whole := op == bank.Transfer && slices.Contains(used, "value")
	for _, need := range u.needs {
		if !whole && !slices.Contains(used, need) {
			return refuse("", "%s must use $%s in its path, body or headers", op.F, need)
		}
	}
	if u.nothing == "" && len(r.absent) > 0 && !slices.Equal(r.absent, defaultOptions().request(op.F).absent) {
		return refuse("leave it out, or set absent: []",
			"the %s workload's %s always has a value, so it has no use for absent", op.Workload, op.F)
	}
	return nil
}

// sharedWith returns the text of a shared header, unless an operation's request has its own of that name.
func (o *options) sharedWith(op workload.Operation, name string) string {
	for own := range o.request(op.F).Headers {
		if http.CanonicalHeaderKey(own) == http.CanonicalHeaderKey(name) {
			return ""
		}
	}
	return o.Headers[name].Text()
}

// used lists the variables that are sent with an operation.
func (o *options) used(op workload.Operation) []string {
	names := namesIn(o.request(op.F).texts())
	for name := range o.Headers {
		names = append(names, namesIn(o.sharedWith(op, name))...)
	}
	return names
}

// fitHeader checks that a shared header means something to each operation.
func (o *options) fitHeader(name string, operations []workload.Operation) (*client.Remark, []client.Remark) {
	at := []string{"headers", name}
	const hint = "move the header to the headers of the requests that need it, where $$ is a dollar sign"
	for _, op := range operations {
		u := usages[op]
		stray := strayIn(o.sharedWith(op, name), u.variables())
		if stray == "" {
			continue
		}
		text := fmt.Sprintf("the header %s has %s, which means nothing to the %s workload's %s",
			name, stray, op.Workload, op.F)
		if !u.lenient {
			return &client.Remark{At: at, Text: text + "; it has " + listed(u.variables()), Hint: hint}, nil
		}
		return nil, []client.Remark{{At: at, Text: text + ", so that is sent as it is written", Hint: hint}}
	}
	if text := o.Headers[name].Text(); strings.Contains(text, "$$") && !isTemplate(text) {
		return nil, []client.Remark{{At: at, Hint: hint,
			Text: fmt.Sprintf("the header %s names no variable, so its $$ is sent as two dollar signs", name)}}
	}
	return nil, nil
}

func (o *options) Unused(operations []workload.Operation) (warnings []client.Remark) {
	for _, name := range requestNames() {
		isSent := slices.ContainsFunc(operations, func(op workload.Operation) bool { return op.F == name })
		if isSent || o.request(name).Path == "" {
			continue
		}
		var owners []string
		for op := range usages {
			if op.F == name {
				owners = append(owners, op.Workload)
			}
		}
		slices.Sort(owners)
		warnings = append(warnings, client.Remark{
			At:   []string{name},
			Text: "no profile's workload has the operation " + name + ", so that request is never sent",
			Hint: "remove it, or set workload.type to " + strings.Join(owners, " or "),
		})
	}
	return warnings
}
