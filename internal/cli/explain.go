package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/corpus/stats"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// explainRun tells a run's verdict, and why. Each bug and each reason is told
// once, by the first world that has it.
func explainRun(w io.Writer, v schema.RunVerdict, results []schema.Result) {
	told := map[any]bool{}
	first := func(key any) bool { defer func() { told[key] = true }(); return !told[key] }
	for _, r := range results {
		for _, f := range r.Violations {
			if first(f.Bug) {
				tell(w, "\n%s %s, by ", r.Name, schema.Fail)
				explainFinding(w, f, r.Faults)
			}
		}
		for _, why := range r.Reasons {
			if r.Verdict != schema.Fail && first(why.Code) {
				tell(w, "\n%s %s\n", r.Name, r.Verdict)
				printReason(w, "  ", why)
			}
		}
	}
	tell(w, "\n%s: %s (profile %s, seed %d, %s backend)\n", v.Verdict, tally(v), v.Profile, v.Seed, v.System.Backend)
	if v.Verdict == schema.Pass {
		fmt.Fprintf(w, "  %s\n", stats.Worth(len(v.Worlds)))
	}
	for _, why := range v.Reasons {
		if v.Verdict != schema.Fail && first(why.Code) {
			printReason(w, "  ", why)
		}
	}
}

func tally(v schema.RunVerdict) string {
	counts := map[schema.Verdict]int{}
	for _, w := range v.Worlds {
		counts[w.Verdict]++
	}
	text := fmt.Sprintf("%d of %s passed", counts[schema.Pass], plural(max(v.Planned, len(v.Worlds)), "world"))
	for _, part := range []struct {
		n    int
		what string
	}{
		{counts[schema.Fail], "failed"}, {counts[schema.Inconclusive], "inconclusive"},
		{counts[schema.BudgetExhausted], "cut short"}, {v.Planned - len(v.Worlds), "not run"},
	} {
		if part.n > 0 {
			text += fmt.Sprintf(", %d %s", part.n, part.what)
		}
	}
	return text
}

// explainFinding tells a violation: its witness, and the faults in effect then.
func explainFinding(w io.Writer, f schema.Finding, faults []schema.RealizedFault) {
	fmt.Fprintf(w, "%s (%s)\n  %s\n", f.Oracle, oneLine(f.Class), oneLine(f.Message))
	printOps(w, f.Witness.Ops, faults)
	for _, step := range f.Witness.Steps {
		fmt.Fprintf(w, "  - %s\n", oneLine(step.Text))
	}
	for _, e := range f.Witness.Events {
		fmt.Fprintf(w, "  at %s: %s\n", seconds(e.Time), describeEvent(e))
	}
	for _, line := range f.Witness.Lines {
		fmt.Fprintf(w, "  %s.log:%d | %s\n", line.Service, line.Line, oneLine(line.Text))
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
	t := table(w)
	for _, row := range rows {
		var cells []string
		for column, cell := range row {
			if slices.ContainsFunc(rows[1:], func(other []string) bool { return other[column] != "" }) {
				cells = append(cells, oneLine(cell))
			}
		}
		fmt.Fprintf(t, "    %s\n", strings.Join(cells, "\t"))
	}
	_ = t.Flush()
	fmt.Fprintln(w)
}

func describeOp(op oracle.Op) string {
	const longest = 160
	text, value := strings.TrimSpace(op.F+" "+op.Key), string(op.Value)
	if runes := []rune(value); len(runes) > longest {
		value = string(runes[:longest/2]) + "…" + string(runes[len(runes)-longest/2:])
	}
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
	return oneLine(strings.Join(strings.Fields(fmt.Sprint(e.Type, " ", e.Phase, " ", e.Service, " ", e.Message)), " "))
}

func seconds(nanoseconds int64) string { return fmt.Sprintf("%.4fs", float64(nanoseconds)/1e9) }
