package sample

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/oracle/history"
)

// Transactions reads a history in which each transaction is "PROCESS STEPS", with the steps in EDN, and
// "fail" or "info" before them if it is that. Those parted by "|" overlap, and those parted by ";" do not.
func Transactions(text string) []*history.Op {
	var lines []byte
	for together := range strings.SplitSeq(strings.TrimSuffix(text, ";"), ";") {
		var completions []byte
		for txn := range strings.SplitSeq(together, "|") {
			at := strings.Index(txn, "[")
			words := append(strings.Fields(txn[:at]), "ok")
			const record = "{:process %s :type :%s :f :txn :value [%s]}\n"
			lines = fmt.Appendf(lines, record, words[0], "invoke", txn[at:])
			completions = fmt.Appendf(completions, record, words[0], words[1], txn[at:])
		}
		lines = append(lines, completions...)
	}
	return Ops(lines)
}

// Registers is a strictly serializable store of registers. A key is given up after Writes writes.
type Registers struct {
	// Keys are in use at a time.
	Keys, Writes int
	lists        Lists
	state        map[any]any
}

// Ask implements System.
func (r *Registers) Ask(rng *rand.Rand) (f, key string, value any) {
	r.lists.Keys, r.lists.Length = r.Keys, r.Writes
	f, key, value = r.lists.Ask(rng)
	steps := value.([][3]any)
	for i := range steps {
		if steps[i][0] == "append" {
			steps[i][0] = "w"
		}
	}
	return f, key, steps
}

// Apply implements System.
func (r *Registers) Apply(_, _ string, value any) (any, bool) {
	if r.state == nil {
		r.state = map[any]any{}
	}
	steps := slices.Clone(value.([][3]any))
	for i, step := range steps {
		if step[0] == "r" {
			steps[i][2] = r.state[step[1]]
		} else {
			r.state[step[1]] = step[2]
		}
	}
	return steps, true
}
