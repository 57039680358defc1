package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/present/ci"
	"github.com/thesis/thesis/pkg/schema"
)

// describeOutcomeOf gives a suite to each run, and one to the command itself
// unless the runs account for its verdict.
func describeOutcomeOf(command string, v schema.Verdict, runs []reportedRun, reasons []schema.Reason) ci.Report {
	report := ci.Report{Command: command}
	class := strings.ReplaceAll(command, " ", ".")
	var verdicts []schema.Verdict
	for _, r := range runs {
		report.Suites = append(report.Suites, r.suite(class))
		verdicts = append(verdicts, r.Verdict)
	}
	if len(runs) == 0 && v == schema.Pass {
		v, reasons = schema.Inconclusive, []schema.Reason{schema.RunNarrowed.Reason(nothingProven).Try("leave out --dry-run")}
	}
	if len(runs) == 0 || len(reasons) > 0 || schema.Worst(verdicts...) != v {
		whole := ci.Case{Name: "verdict", Verdict: v, Message: fmt.Sprint("exit code ", v.ExitCode())}
		if len(reasons) > 0 {
			whole.Cause, whole.Message = string(reasons[0].Code), oneLine(reasons[0].Message)
		}
		whole.Detail = cmp.Or(written(func(w io.Writer) { printReasons(w, reasons) }), whole.Message)
		report.Suites = append(report.Suites, ci.Suite{Name: class, Whole: whole, Properties: []schema.Param{{Name: "exit_code", Value: fmt.Sprint(v.ExitCode())}}})
	}
	report.Verdict = schema.Worst(append(verdicts, v)...)
	return report
}

func (r reportedRun) suite(class string) ci.Suite {
	s := ci.Suite{Name: class + "." + oneLine(r.name), Properties: []schema.Param{
		{Name: "run", Value: r.Run}, {Name: "profile", Value: oneLine(r.Profile)}, {Name: "seed", Value: fmt.Sprint(r.Seed)},
		{Name: "backend", Value: r.System.Backend}, {Name: "system", Value: r.System.Digest.String()}, {Name: "lock", Value: r.Lock.String()},
	}}
	s.Whole = ci.Case{Name: "verdict", Verdict: r.Verdict, Message: tally(r.RunVerdict)}
	if len(r.Reasons) > 0 && r.Verdict != schema.Fail {
		s.Whole.Cause = string(r.Reasons[0].Code)
	}
	failed := ""
	for _, result := range r.Results {
		s.Worlds = append(s.Worlds, r.world(result))
		if failed == "" && result.Verdict == schema.Fail {
			failed = result.Name
		}
	}
	s.Whole.Detail = written(func(w io.Writer) {
		explainRun(w, r.RunVerdict, r.Results)
		for _, write := range r.epilogue {
			write(w)
		}
		r.pointTo(w, failed)
	})
	return s
}

func (r reportedRun) world(result schema.Result) ci.Case {
	c := ci.Case{Name: oneLine(result.Name), Verdict: result.Verdict, Ops: result.Ops.Total(), Load: time.Duration(result.Load)}
	if len(result.Violations) > 0 {
		c.Cause, c.Message = oneLine(result.Violations[0].String()), oneLine(result.Violations[0].Message)
	} else if len(result.Reasons) > 0 {
		c.Cause, c.Message = oneLine(string(result.Reasons[0].Code)), oneLine(result.Reasons[0].Message)
	}
	c.Detail = written(func(w io.Writer) {
		for _, f := range result.Violations {
			explainFinding(w, f, result.Faults)
		}
		printReasons(w, result.Reasons)
		r.pointTo(w, result.Name)
	})
	return c
}

// pointTo says where the evidence is and, if a world is named, how to run it again.
func (r reportedRun) pointTo(w io.Writer, world string) {
	if r.Run == "" {
		return
	}
	fmt.Fprintf(w, "evidence: %s\nreport: thesis report %s\n", nearby(r.Dir), r.Run)
	if world != "" {
		fmt.Fprintf(w, "again: thesis replay %s/%s\n", r.Run, world)
	}
}

func printReasons(w io.Writer, reasons []schema.Reason) {
	for _, why := range reasons {
		printReason(w, "", why)
	}
}

// written returns what write would show on a terminal without colour.
func written(write func(io.Writer)) string {
	var b strings.Builder
	write(plainText{Writer: &b})
	return b.String()
}
