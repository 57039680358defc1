package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/judge"
	"github.com/thesis/thesis/internal/judge/verdict"
	"github.com/thesis/thesis/internal/oracle/builtin"
	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/present"
	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/text"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// checkResult is what check prints with --json.
type checkResult struct {
	Schema   string          `json:"schema"`
	Verdict  schema.Verdict  `json:"verdict"`
	ExitCode int             `json:"exit_code"`
	Model    string          `json:"model"`
	Finding  oracle.Finding  `json:"finding"`
	Reasons  []schema.Reason `json:"reasons,omitempty"`
}

var checkDocument = declare[checkResult]("thesis.check/1", "check")

var _ = register(func(a *app) *cobra.Command {
	var initial string
	var memory byteSize
	var page checkReport
	question := judge.Question{MaxSteps: definition.DefaultSteps, Options: map[string]string{}}
	cmd := &cobra.Command{
		Use:   "check FILE --model MODEL",
		Short: "Judge a history that was recorded anywhere",
		Long: `Judge a history that was recorded anywhere. It needs no project.

FILE is thesis JSON Lines, Jepsen EDN or JSON, or a Jepsen log; plain, gzip or zstd; or - for stdin.`,
		Example: `  thesis check history.edn --model register
  thesis check history.jsonl.zst --model list-append --consistency snapshot-isolation`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			a.page.reserve(a.log, cmd.CommandPath(), page.file)
			if cmd.Flags().Changed("initial") {
				question.Initial = initialValue(initial)
			}
			for name := range workloads.FlagOwners() {
				if flag := cmd.Flag(name); flag.Changed {
					question.Options[name] = flag.Value.String()
				}
			}
			question.MaxMemory = int64(cmp.Or(memory, defaultMemory()))
			if err := question.Validate(); err != nil {
				return err
			}
			if err := page.prepare(cmd, a.dir, args[0]); err != nil {
				return err
			}
			return a.check(cmd.Context(), args[0], question, page)
		},
	}
	f := cmd.Flags()
	f.StringVar(&question.Model, "model", "", "the `model`: "+modelChoices())
	f.StringVar(&initial, "initial", "", "a register's first `value`, in JSON (default null)")
	for name, owners := range workloads.FlagOwners() {
		var usages []string
		for _, kind := range owners {
			option, _ := kind.Flag(name)
			if !slices.Contains(usages, option.Usage) {
				usages = append(usages, option.Usage)
			}
		}
		// Only the first word in backquotes names the flag's value.
		for i := 1; i < len(usages); i++ {
			usages[i] = strings.ReplaceAll(usages[i], "`", "")
		}
		f.String(name, "", strings.Join(usages, "; "))
	}
	f.Var(bounded[int64]{&question.MaxSteps, 1, 1 << 53}, "max-steps", "give up after this many steps of search")
	f.Var(&memory, "max-memory",
		"give up rather than use more (default 2GiB, or half of what the host or container has)")
	f.StringVar(&page.file, "report", "", "also draw the history and the finding in this HTML `file`")
	return cmd
})

// modelChoices lists the models in words, each with its other names.
func modelChoices() string {
	var all []string
	for _, o := range builtin.Oracles {
		if len(o.Models) == 1 {
			all = append(all, o.Models[0])
		} else if len(o.Models) > 1 {
			all = append(all, fmt.Sprintf("%s (or %s)", o.Models[0], strings.Join(o.Models[1:], ", ")))
		}
	}
	return strings.Join(all[:len(all)-1], ", ") + " or " + all[len(all)-1]
}

// initialValue takes JSON as it is, and a word as EDN would.
func initialValue(text string) json.RawMessage {
	switch {
	case json.Valid([]byte(text)):
		return json.RawMessage(text)
	case text == "nil":
		return json.RawMessage("null")
	case strings.ContainsAny(text, `[]{}"`):
		return json.RawMessage(text) // JSON with a mistake, which Validate refuses
	}
	quoted, _ := json.Marshal(strings.TrimPrefix(text, ":"))
	return quoted
}

func (a *app) check(ctx context.Context, file string, question judge.Question, page checkReport) error {
	path, remove, err := stageHistory(ctx, a.dir, file)
	if err != nil {
		return err
	}
	defer remove()
	if file == "-" {
		file = "stdin"
	}
	result := checkResult{Model: question.Model}
	var flaw error
	if result.Finding, flaw, err = question.Ask(ctx, path, file); err != nil {
		return err
	}
	result.Verdict, result.Reasons = verdict.History(result.Finding, flaw)
	result.ExitCode = result.Verdict.ExitCode()
	if err := a.reportCheck(page, file, path, question, result); err != nil {
		return err
	}
	return a.showVerdict(result.Verdict, checkDocument(result), result.explain)
}

func (r checkResult) explain(w io.Writer) {
	switch f := r.Finding; r.Verdict {
	case schema.Pass:
		fmt.Fprintf(w, "PASS: %s, %s\n  %s\n", r.Model,
			text.Plural(f.Checked, "successful operation"), text.OneLine(f.Message))
	case schema.Fail:
		lead := "FAIL: "
		for _, violation := range present.Violations(r.Model, f) {
			fmt.Fprint(w, lead)
			terminal.Finding(w, violation, nil)
			lead = "\nAlso: "
		}
	default:
		terminal.Printf(w, "%s ", r.Verdict)
		terminal.Reason(w, "", r.Reasons[0])
	}
	for _, note := range r.Finding.Tolerated {
		fmt.Fprintf(w, "  %s\n", text.OneLine(present.Note(schema.Note{Note: note})))
	}
}
