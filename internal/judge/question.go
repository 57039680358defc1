package judge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/oracle/builtin"
	"github.com/thesis/thesis/internal/oracle/register"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/internal/text/suggest"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Question is what thesis check asks about a history that was recorded anywhere.
type Question struct {
	Model string
	// Initial is a register's first value, if one was given.
	Initial json.RawMessage
	// Options holds those of the workloads' options that were given, as they were written.
	Options             map[string]string
	MaxSteps, MaxMemory int64
}

// Validate refuses a model that does not exist, and an option that it would ignore.
func (q Question) Validate() error {
	if _, err := q.options(); err != nil {
		return schema.ConfigInvalid.Reason("%v", err).Try("thesis check --help")
	}
	return nil
}

// options returns the oracle's options.
func (q Question) options() (json.RawMessage, error) {
	options := map[string]any{"max_steps": q.MaxSteps, "max_memory": q.MaxMemory, "brief": true}
	name := builtin.OracleOf(q.Model)
	switch {
	case q.Model == "":
		return nil, errors.New("--model is required: " + strings.Join(builtin.Models(), ", "))
	case name == "":
		return nil, fmt.Errorf("unknown model %q%s", q.Model, suggest.For(q.Model, builtin.Models()))
	case q.Initial == nil:
	case name != register.Oracle.Name:
		return nil, errors.New("--initial is only for the register model")
	case !json.Valid(q.Initial):
		return nil, fmt.Errorf("--initial %s is not JSON", q.Initial)
	default:
		options["initial"] = q.Initial
	}
	kind, _ := workloads.JudgedBy(name)
	for _, flag := range slices.Sorted(maps.Keys(q.Options)) {
		option, known := kind.Option(flag)
		if !known {
			return nil, fmt.Errorf("--%s is only for the %s model", flag, workloads.OptionOwners()[flag][0].Name)
		}
		var err error
		if options[flag], err = option.Read(q.Options[flag]); err != nil {
			return nil, err
		}
	}
	return json.Marshal(options)
}

// Ask has the model's oracle judge the history at path, which messages call name.
func (q Question) Ask(ctx context.Context, path, name string) (oracle.Finding, error) {
	binary, err := lock.FindOracle()
	if err != nil {
		return oracle.Finding{}, err
	}
	options, err := q.options()
	if err != nil {
		return oracle.Finding{}, err
	}
	answer := Ask(ctx, Call{
		Command: []string{binary},
		Request: oracle.Request{Oracle: builtin.OracleOf(q.Model), History: path, Complete: true, Options: options},
	})
	if f := answer.Finding; f.Status == oracle.Invalid {
		return f, schema.ConfigInvalid.Reason("%s: %s", text.OneLine(name), text.OneLine(f.Message)).
			Try("check the file and --model against docs/check.md")
	}
	return answer.Finding, answer.Err
}
