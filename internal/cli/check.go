package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/judge"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

const registerOracle, listOracle = "linearizable-kv", "list-append"

// checkModels gives the oracle of each model.
var checkModels = map[string]string{
	"register": registerOracle, "cas-register": registerOracle,
	"kv-append": "kv-append", "mutex": "mutex", "set": "set", "list-append": listOracle,
}

var consistencyLevels = []string{"read-committed", "snapshot-isolation", "serializable", "strict-serializable"}

// checkOptions are the oracle's options.
type checkOptions struct {
	Initial     json.RawMessage `json:"initial,omitempty"`
	Consistency string          `json:"consistency,omitempty"`
	MaxSteps    int64           `json:"max_steps"`
	MaxMemory   byteSize        `json:"max_memory"`
	Brief       bool            `json:"brief"`
}

// checkResult is what check prints with --json.
type checkResult struct {
	Schema   string          `json:"schema"`
	Verdict  schema.Verdict  `json:"verdict"`
	ExitCode int             `json:"exit_code"`
	Model    string          `json:"model"`
	Finding  oracle.Finding  `json:"finding"`
	Reasons  []schema.Reason `json:"reasons,omitempty"`
}

var _ = register(func(a *app) *cobra.Command {
	var model, initial string
	var page checkReport
	opts := checkOptions{MaxSteps: 200_000_000, Brief: true}
	cmd := &cobra.Command{
		Use:   "check FILE --model MODEL",
		Short: "Judge a history that was recorded anywhere",
		Long: `Judge a history that was recorded anywhere. It needs no project.

FILE is thesis JSON Lines, Jepsen EDN or JSON, or a Jepsen log; plain, gzip or zstd; or - for stdin.`,
		Example: `  thesis check history.edn --model register
  thesis check history.jsonl.zst --model list-append --consistency snapshot-isolation`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			a.page.owe(a.log, cmd.CommandPath(), page.file)
			if cmd.Flags().Changed("initial") {
				opts.Initial = initialValue(initial)
			}
			if err := opts.suit(model, cmd.Flags().Changed("consistency")); err != nil {
				return err
			}
			if err := page.prepare(cmd, a.dir, args[0]); err != nil {
				return err
			}
			return a.check(cmd.Context(), args[0], model, opts, page)
		},
	}
	f := cmd.Flags()
	f.StringVar(&model, "model", "", "the `model`: register (or cas-register), kv-append, mutex, set or list-append")
	f.StringVar(&initial, "initial", "", "a register's first `value`, in JSON (default null)")
	f.StringVar(&opts.Consistency, "consistency", "", "the `level` for list-append: "+strings.Join(consistencyLevels, ", ")+" (the default)")
	f.Var(bounded[int64]{&opts.MaxSteps, 1, 1 << 53}, "max-steps", "give up after this many steps of search")
	f.Var(&opts.MaxMemory, "max-memory", "give up rather than use more (default 2GiB, or half of what the host or container has)")
	f.StringVar(&page.file, "report", "", "also draw the history and the finding in this HTML `file`")
	return cmd
})

// initialValue takes JSON as it is, and a word as EDN would.
func initialValue(text string) json.RawMessage {
	switch {
	case json.Valid([]byte(text)):
		return json.RawMessage(text)
	case text == "nil":
		return json.RawMessage("null")
	case strings.ContainsAny(text, `[]{}"`):
		return json.RawMessage(text) // JSON with a mistake, which suit refuses
	}
	quoted, _ := json.Marshal(strings.TrimPrefix(text, ":"))
	return quoted
}

// suit refuses a model that does not exist, and an option that it would ignore.
func (o checkOptions) suit(model string, hasLevel bool) error {
	names := slices.Sorted(maps.Keys(checkModels))
	var problem string
	switch name := checkModels[model]; {
	case model == "":
		problem = "--model is required: " + strings.Join(names, ", ")
	case name == "":
		problem = fmt.Sprintf("unknown model %q%s", model, suggest.For(model, names))
	case o.Initial != nil && name != registerOracle:
		problem = "--initial is only for the register model"
	case o.Initial != nil && !json.Valid(o.Initial):
		problem = fmt.Sprintf("--initial %s is not JSON", o.Initial)
	case hasLevel && name != listOracle:
		problem = "--consistency is only for the list-append model"
	case hasLevel && !slices.Contains(consistencyLevels, o.Consistency):
		problem = fmt.Sprintf("unknown consistency %q%s", o.Consistency, suggest.For(o.Consistency, consistencyLevels))
	default:
		return nil
	}
	return schema.ConfigInvalid.Reason("%s", problem).Try("thesis check --help")
}

func (a *app) check(ctx context.Context, file, model string, opts checkOptions, page checkReport) error {
	binary, err := lock.FindOracle()
	if err != nil {
		return err
	}
	path, remove, err := stageHistory(ctx, a.dir, file)
	if err != nil {
		return err
	}
	defer remove()
	if opts.MaxMemory == 0 {
		opts.MaxMemory = defaultMemory()
	}
	options, err := json.Marshal(opts)
	if err != nil {
		return err
	}
	answer := judge.Ask(ctx, judge.Call{
		Command: []string{binary},
		Request: oracle.Request{Oracle: checkModels[model], History: path, Complete: true, Options: options},
	})
	if answer.Err != nil {
		return answer.Err
	}
	if file == "-" {
		file = "stdin"
	}
	f := answer.Finding
	result := checkResult{Schema: "thesis.check/1", Model: model, Finding: f}
	switch {
	case f.Status == oracle.Invalid:
		return schema.ConfigInvalid.Reason("%s: %s", oneLine(file), oneLine(f.Message)).Try("check the file and --model against docs/check.md")
	case f.Status == oracle.OK && f.Checked > 0:
		result.Verdict = schema.Pass
	case f.Status == oracle.Violation && f.Witness != nil && len(f.Witness.Ops) > 0:
		result.Verdict = schema.Fail
	default:
		result.Reasons = []schema.Reason{whyUndecided(f)}
	}
	result.ExitCode = result.Verdict.ExitCode()
	if err := a.reportCheck(page, file, path, opts.MaxMemory, result); err != nil {
		return err
	}
	return a.conclude(result.Verdict, result, result.explain)
}

func whyUndecided(f oracle.Finding) schema.Reason {
	switch f.Status {
	case oracle.Limit:
		return schema.OracleLimit.Reason("%s", f.Message).Try("raise --max-steps or --max-memory, or record unique values, which need no search")
	case oracle.Violation:
		return schema.OracleBadWitness.Reason("the oracle named a violation, and gave no witness")
	case oracle.OK:
		return schema.OracleUnknown.Reason("the oracle said ok, and had examined nothing")
	default:
		return schema.OracleUnknown.Reason("%s", f.Message).Try("record a history that observes more")
	}
}

func (r checkResult) explain(w io.Writer) {
	switch f := r.Finding; r.Verdict {
	case schema.Pass:
		fmt.Fprintf(w, "PASS: %s, %s\n  %s\n", r.Model, plural(f.Checked, "successful operation"), oneLine(f.Message))
	case schema.Fail:
		fmt.Fprint(w, "FAIL: ")
		explainFinding(w, schema.Finding{Bug: schema.Bug{Oracle: r.Model, Class: f.Class}, Message: f.Message, Witness: *f.Witness}, nil)
	default:
		tell(w, "%s ", r.Verdict)
		printReason(w, "", r.Reasons[0])
	}
}
