package counter

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/oracle/due"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// onlyOf finds the add of an amount among those that began before a read ended, if there is exactly one.
func (k *key) onlyOf(amount int64, read number) (only *history.Op) {
	for _, op := range k.ops {
		if n, _ := integerOf(op.Value); op.F == "add" && n == amount && op.Invoke < read.Return {
			if only != nil {
				return nil
			}
			only = op
		}
	}
	return only
}

// acknowledgement says what the adds that a view must hold come to.
func (k *key) acknowledgement(read number, v view) (ops []*history.Op, _ oracle.Step) {
	if v.acks == 0 {
		return []*history.Op{read.Op}, history.Say("No add was acknowledged before the read (#%d) began.", read.Invoke)
	}
	last := k.acks[v.acks-1]
	return []*history.Op{read.Op, last.Op}, history.Order(last.Op, read.Op, "rt",
		"Before the read (#%d) began, %s had been acknowledged, up to #%d, for a total of %d.",
		read.Invoke, history.Counted(int64(v.acks), "add"), last.Invoke, k.acknowledged[v.acks].sum())
}

func (k *key) lacking(read number, v view, what string) (string, *oracle.Witness) {
	least, most := k.bounds(v)
	limit, bound := "at least", least
	if read.n > most {
		limit, bound = "at most", most
	}
	ops, acknowledged := k.acknowledgement(read, v)
	steps := []oracle.Step{acknowledged}
	if bound != k.acknowledged[v.acks].sum() {
		steps = append(steps,
			history.Say("With the adds that may also have happened, that leaves %s %d.", limit, bound))
	}
	if add := k.onlyOf(bound-read.n, read); add != nil && add.Deadline() < read.Invoke {
		ops, steps = append(ops, add), append(steps, history.Order(add, read.Op, "rt",
			"It returned %d, as if the add of %d (#%d) had not happened.", read.n, bound-read.n, add.Invoke))
	} else {
		steps = append(steps, history.Say("It returned %d.", read.n))
	}
	message := fmt.Sprintf("A %s%s returned %d, where the acknowledged adds make it %s %d.",
		what, read.OnKey(), read.n, limit, bound)
	return message, history.Witness(ops, steps...)
}

func (k *key) overcount(read number, v view) (string, *oracle.Witness) {
	least, most := k.bounds(view{0, v.adds})
	limit, bound := "at most", most
	if read.n < least {
		limit, bound = "at least", least
	}
	ops := []*history.Op{read.Op}
	steps := []oracle.Step{history.Say("Before the read (#%d) ended, %s had begun that did not fail. That makes %s %d.",
		read.Invoke, history.Counted(int64(v.adds), "add"), limit, bound)}
	if add := k.onlyOf(read.n-bound, read); add != nil {
		what := "had been applied twice"
		if add.Type == oracle.Fail {
			what = "had happened, though it failed"
		}
		ops, steps = append(ops, add), append(steps, history.Order(add, read.Op, "wr",
			"It returned %d, as if the add of %d (#%d) %s.", read.n, read.n-bound, add.Invoke, what))
	} else if steps = append(steps, history.Say("It returned %d.", read.n)); v.adds > 0 {
		ops = append(ops, k.adds[v.adds-1].Op)
	}
	message := fmt.Sprintf("A read%s returned %d, where all the adds attempted make it %s %d.",
		read.OnKey(), read.n, limit, bound)
	return message, history.Witness(ops, steps...)
}

func (k *key) impossible(read number, v view) (string, *oracle.Witness) {
	const shown = 6
	ops, acknowledged := k.acknowledgement(read, v)
	open := slices.DeleteFunc(slices.Clone(k.adds[:v.adds]), func(add number) bool {
		return add.Deadline() < read.Invoke
	})
	var amounts []string
	for _, add := range open[:min(shown, len(open))] {
		ops, amounts = append(ops, add.Op), append(amounts, fmt.Sprint(add.n))
	}
	if len(open) > shown {
		amounts = append(amounts, "…")
	}
	step := history.Say("It returned %d, so it counts %d from the %s that may also have happened (%s). "+
		"No choice among those comes to that.",
		read.n, read.n-k.acknowledged[v.acks].sum(), history.Counted(int64(len(open)), "add"),
		strings.Join(amounts, ", "))
	message := fmt.Sprintf("A read%s returned %d, which is not the sum of the acknowledged adds and any of the others.",
		read.OnKey(), read.n)
	return message, history.Witness(ops, acknowledged, step)
}

func lower(earlier, read number) (string, *oracle.Witness) {
	step := history.Order(earlier.Op, read.Op, "rt",
		"The read #%d returned %d before the read #%d began, which returned %d. No add takes anything away.",
		earlier.Invoke, earlier.n, read.Invoke, read.n)
	message := fmt.Sprintf("The counter%s went back from %d to %d.", read.OnKey(), earlier.n, read.n)
	return message, history.Witness([]*history.Op{earlier.Op, read.Op}, step)
}

// undone is given the earlier read with what it counted from adds of unknown outcome.
func undone(earlier, read number, owed int64) (string, *oracle.Witness) {
	message := fmt.Sprintf("A read%s returned %d, where an earlier read and the acknowledged adds make it at least %d.",
		read.OnKey(), read.n, owed+earlier.n)
	return message, history.Witness([]*history.Op{earlier.Op, read.Op},
		history.Say("The read #%d returned %s, of which at least %d came from adds of unknown outcome.",
			earlier.Invoke, earlier.Value, earlier.n),
		history.Order(earlier.Op, read.Op, "rt",
			"The read #%d began after that, and after adds of %d in all were acknowledged. It returned %d.",
			read.Invoke, owed, read.n))
}

func tooManySums(read number) *oracle.Finding {
	return &oracle.Finding{Status: oracle.Limit, Message: fmt.Sprintf(
		"The final read #%d%s may hold so many different adds that their sums could not all be tried.",
		read.Invoke, read.OnKey())}
}

// reworded says in a counter's terms what became of the promise of within. A sum does not tell which add it lacks.
func reworded(f *oracle.Finding, within due.Within) *oracle.Finding {
	switch {
	case f == nil:
	case f.Status != oracle.Violation:
		f.Message = strings.NewReplacer("The element", "The add of", "element", "add").Replace(f.Message)
	default:
		add, read := &history.Op{Op: f.Witness.Ops[0]}, &history.Op{Op: f.Witness.Ops[1]}
		f.Message = fmt.Sprintf("A read%s lacks an add that was overdue, since within promises %s.",
			read.OnKey(), time.Duration(within))
		f.Witness.Steps = []oracle.Step{history.Order(add, read, "rt",
			"The adds up to #%d were overdue when the read (#%d) began. It returned %s, so it cannot count them all.",
			add.Invoke, read.Invoke, read.Value)}
	}
	return f
}
