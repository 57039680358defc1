package terminal

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/corpus/stats"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Run tells a run's verdict, and why. Each bug and each reason is told
// once, by the first world that has it.
func Run(w io.Writer, v schema.RunVerdict, results []schema.Result) {
	told := map[any]bool{}
	first := func(key any) bool { defer func() { told[key] = true }(); return !told[key] }
	for _, r := range results {
		for _, f := range r.Violations {
			if first(f.Bug) {
				Printf(w, "\n%s %s, by ", r.Name, schema.Fail)
				Finding(w, f, r.Faults)
			}
		}
		for _, why := range r.Reasons {
			if r.Verdict != schema.Fail && first(why.Code) {
				Printf(w, "\n%s %s\n", r.Name, r.Verdict)
				Reason(w, "  ", why)
			}
		}
	}
	Printf(w, "\n%s: %s (profile %s, seed %d, %s backend)\n", v.Verdict, Tally(v), v.Profile, v.Seed, v.System.Backend)
	if v.Verdict == schema.Pass {
		fmt.Fprintf(w, "  %s\n", stats.Worth(len(v.Worlds)))
	}
	for _, why := range v.Reasons {
		if v.Verdict != schema.Fail && first(why.Code) {
			Reason(w, "  ", why)
		}
	}
}

// Reason writes a reason's code, sentence, log and hint, each line after an indent.
func Reason(w io.Writer, indent string, why schema.Reason) {
	fmt.Fprintf(w, "%s%s: %s\n", indent, why.Code, strings.ReplaceAll(why.Message, "\n", "\n"+indent+"    | "))
	if len(why.LogTail) > 0 {
		fmt.Fprintf(w, "%s  the log of %s ends:\n", indent, why.Node)
	}
	for _, line := range why.LogTail {
		fmt.Fprintf(w, "%s    | %s\n", indent, line)
	}
	fmt.Fprintf(w, "%s  try: %s\n", indent, why.Hint)
}

// Tally counts a run's worlds by verdict.
func Tally(v schema.RunVerdict) string {
	counts := map[schema.Verdict]int{}
	for _, w := range v.Worlds {
		counts[w.Verdict]++
	}
	tally := fmt.Sprintf("%d of %s passed", counts[schema.Pass], text.Plural(max(v.Planned, len(v.Worlds)), "world"))
	for _, part := range []struct {
		n    int
		what string
	}{
		{counts[schema.Fail], "failed"}, {counts[schema.Inconclusive], "inconclusive"},
		{counts[schema.BudgetExhausted], "cut short"}, {v.Planned - len(v.Worlds), "not run"},
	} {
		if part.n > 0 {
			tally += fmt.Sprintf(", %d %s", part.n, part.what)
		}
	}
	return tally
}

// Finding tells a violation: its witness, and the faults in effect then.
func Finding(w io.Writer, f schema.Finding, faults []schema.RealizedFault) {
	fmt.Fprintf(w, "%s (%s)\n  %s\n", f.Oracle, text.OneLine(f.Class), text.OneLine(f.Message))
	printOps(w, f.Witness.Ops, faults)
	for _, step := range f.Witness.Steps {
		fmt.Fprintf(w, "  - %s\n", text.OneLine(step.Text))
	}
	for _, e := range f.Witness.Events {
		fmt.Fprintf(w, "  at %s: %s\n", seconds(e.Time), describeEvent(e))
	}
	for _, line := range f.Witness.Lines {
		fmt.Fprintf(w, "  %s.log:%d | %s\n", line.Service, line.Line, text.OneLine(line.Text))
	}
	if len(faults) > 0 {
		fmt.Fprintln(w)
	}
	for _, fault := range faults {
		until := "until the end"
		if fault.Healed {
			until = "to " + seconds(fault.End)
		}
		fmt.Fprintf(w, "  fault %d: %s, on %s from %s %s\n", fault.Number, fault.Spec, strings.Join(fault.Services, ", "), seconds(fault.Start), until)
	}
}

// printOps writes a witness's operations, without the columns that are empty.
func printOps(w io.Writer, ops []oracle.Op, faults []schema.RealizedFault) {
	if len(ops) == 0 {
		return
	}
	rows := [][]string{{"op", "client", "node", "operation", "outcome", "time", "under"}}
	for _, op := range slices.SortedFunc(slices.Values(ops), func(a, b oracle.Op) int { return cmp.Compare(a.Invoke, b.Invoke) }) {
		rows = append(rows, []string{
			fmt.Sprint("#", op.Invoke), fmt.Sprint(op.Process), op.Node, describeOp(op), describeOutcome(op), span(op), under(op, faults),
		})
	}
	fmt.Fprintln(w)
	t := Table(w)
	for _, row := range rows {
		var cells []string
		for column, cell := range row {
			if slices.ContainsFunc(rows[1:], func(other []string) bool { return other[column] != "" }) {
				cells = append(cells, text.OneLine(cell))
			}
		}
		fmt.Fprintf(t, "    %s\n", strings.Join(cells, "\t"))
	}
	_ = t.Flush()
	fmt.Fprintln(w)
}

func describeOp(op oracle.Op) string {
	text, value := strings.TrimSpace(op.F+" "+op.Key), text.Clip(string(op.Value), 160)
	if (op.F == "read" || op.F == "get") && op.Type == oracle.Ok {
		return text + " → " + cmp.Or(value, "null")
	}
	return strings.TrimSuffix(strings.TrimSpace(text+" "+value), " null")
}

func describeOutcome(op oracle.Op) string {
	if op.Error == "" {
		return string(op.Type)
	}
	return fmt.Sprintf("%s (%.60s)", op.Type, op.Error)
}

func span(op oracle.Op) string {
	switch {
	case op.Start == 0 && op.End == 0:
		return ""
	case op.Return == oracle.Never:
		return seconds(op.Start) + ".."
	}
	return seconds(op.Start) + ".." + seconds(op.End)
}

// under names the faults whose windows an operation overlaps.
func under(op oracle.Op, faults []schema.RealizedFault) string {
	var names []string
	for _, f := range faults {
		if op.Invoke < f.To && (op.Return >= f.From || op.Return == oracle.Never) {
			names = append(names, fmt.Sprintf("%s(%s)", f.Kind, strings.Join(f.Services, ",")))
		}
	}
	return strings.Join(names, " ")
}

func describeEvent(e oracle.Event) string {
	switch {
	case e.Exit != nil && e.Exit.Signal != "":
		return e.Service + " was ended by " + e.Exit.Signal
	case e.Exit != nil:
		return fmt.Sprintf("%s exited with status %d", e.Service, e.Exit.Status)
	}
	return text.OneLine(strings.Join(strings.Fields(fmt.Sprint(e.Type, " ", e.Phase, " ", e.Service, " ", e.Message)), " "))
}

func seconds(nanoseconds int64) string { return fmt.Sprintf("%.4fs", float64(nanoseconds)/1e9) }
