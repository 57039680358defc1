// Package cli holds the commands, and all that thesis prints.
package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// commands are added by their own files.
var commands []func(*app) *cobra.Command

func register(command func(*app) *cobra.Command) bool {
	commands = append(commands, command)
	return true
}

// app is what every command shares.
type app struct {
	dir  string
	json bool
	// out takes results and log takes progress. Both escape control characters.
	out, log io.Writer
	// started is false while the command line is still being read.
	started bool
	printed bool
	reports reports
	page    page
}

// exit is the error by which a command that has printed its result chooses its exit code.
type exit schema.Verdict

func (e exit) Error() string { return schema.Verdict(e).String() }

// Main runs a command line, and returns its exit code.
func Main(args []string) int {
	a := &app{out: terminal.NewWriter(os.Stdout), log: terminal.NewWriter(os.Stderr)}
	ctx, stop := interruptible()
	defer stop()
	verdict := a.execute(ctx, args)
	return a.reports.close(a.log, verdict).ExitCode()
}

// Commands returns the tree of commands, to be read and not run.
func Commands() *cobra.Command { return new(app).root() }

func (a *app) execute(ctx context.Context, args []string) (v schema.Verdict) {
	defer func() {
		if p := recover(); p != nil {
			v = a.fail(schema.InternalError.Reason("panic: %v\n%s", p, debug.Stack()))
		}
	}()
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	verdict, decided := errors.AsType[exit](err)
	switch {
	case err == nil:
		return schema.Pass
	case decided:
		return schema.Verdict(verdict)
	case !a.started:
		a.obeyOutputFlags(cmd.CommandPath(), args)
		why := schema.ConfigInvalid.Reason("%s", strings.TrimSpace(err.Error()))
		return a.fail(why.Try("%s --help", cmd.CommandPath()))
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	return a.fail(schema.ReasonOf(err, schema.HostError))
}

// obeyOutputFlags acts on the flags that say where the outcome goes, in a command line that was refused, so that
// a mistake leaves no earlier PASS. A flag's value may then be any word, so a file that is no report is spared.
func (a *app) obeyOutputFlags(command string, args []string) {
	flags := pflag.NewFlagSet(command, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	json := flags.Bool("json", false, "")
	page := flags.String("report", "", "")
	if command == "thesis report" {
		page = flags.StringP("output", "o", "", "")
	}
	for _, format := range reportFormats {
		flags.String(format.flag, "", "")
	}
	if own := slices.Index(args, "--"); command == "thesis try" && own >= 0 {
		args = args[:own] // The rest are another program's.
	}
	// Parsing stops at "--" and at a mistake, so each word is parsed apart, with the one that may be its value.
	for i := range args {
		_ = flags.Parse(args[i:min(i+2, len(args))])
	}
	a.json = a.json || *json
	a.page.invalidate(a.log, command, *page)
	_ = a.reports.open(command, func(name string) (string, bool) {
		path := flags.Lookup(name).Value.String()
		head := firstBytes(path)
		return path, flags.Changed(name) && (len(head) == 0 || text.IsCIReport(head))
	})
}

// repeatWindow is how long further signals count as the first. timeout(1), for one,
// signals its command and then the whole group.
const repeatWindow = 500 * time.Millisecond

// interruptible returns a context that the first signal ends. A later one ends the process.
func interruptible() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A reader that has gone away must not end a run, nor choose its exit code; nor must a hangup under nohup.
	// Both are caught and dropped, since every child would inherit that a signal is ignored.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	go func() {
		cancel(schema.RunInterrupted.Reason("stopped by a signal (%v)", <-signals))
		first := time.Now()
		for range signals {
			if time.Since(first) > repeatWindow {
				os.Exit(schema.Inconclusive.ExitCode())
			}
		}
	}()
	return ctx, func() { signal.Stop(signals) }
}

func (a *app) root() *cobra.Command {
	root := group("thesis", "Tell whether a distributed system keeps its promises under faults")
	root.Long = root.Short + `.

Exit codes: 0 PASS, 1 FAIL, 2 INCONCLUSIVE, 3 BUDGET_EXHAUSTED, 4 ORACLE_DRIFT, 5 CONFIG_ERROR.`
	root.Example = "  thesis try -- pytest -q\n  thesis init --example etcd\n  thesis run"
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().StringVarP(&a.dir, "directory", "C", ".", "the project's `folder`")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON document on stdout")
	root.SetFlagErrorFunc(suggestFlag)
	for _, command := range commands {
		root.AddCommand(explainArguments(command(a)))
	}
	root.SetHelpCommand(helpCommand())
	root.InitDefaultHelpCmd()
	a.teachCompletion(root)
	a.noteStart(root)
	return root
}

// noteStart makes every error from before a command's own code a usage error.
func (a *app) noteStart(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		a.noteStart(sub)
	}
	if run := cmd.RunE; run != nil && !cmd.HasSubCommands() {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			a.started = true
			return run(cmd, args)
		}
	}
}

// fail prints why a command could not do its work, and returns its verdict.
func (a *app) fail(why schema.Reason) schema.Verdict {
	verdict := why.Code.Verdict()
	a.reports.reasons = append(a.reports.reasons, why)
	terminal.Printf(a.log, "%s ", verdict)
	terminal.Reason(a.log, "", why)
	a.page.writeFailure(a.log, why)
	if a.json && !a.printed {
		failure := schema.Failure{Verdict: verdict, ExitCode: verdict.ExitCode(), Reasons: []schema.Reason{why}}
		_ = a.show(errorDocument(failure), nil)
	}
	return verdict
}
