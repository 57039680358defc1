package judge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/thesis/thesis/internal/judge/foreign"
	"github.com/thesis/thesis/internal/oracle/builtin"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/register"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/internal/workload"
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
	if _, err := q.options(true); err != nil {
		return schema.ConfigInvalid.Reason("%v", err).Try("thesis check --help")
	}
	return nil
}

// OracleOptions returns the options that the oracle is given, of a valid question.
func (q Question) OracleOptions() json.RawMessage {
	options, _ := q.options(true)
	return options
}

// options returns the oracle's options.
func (q Question) options(brief bool) (json.RawMessage, error) {
	options := map[string]any{"max_steps": q.MaxSteps, "max_memory": q.MaxMemory, "brief": brief}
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
		option, known := kind.Flag(flag)
		if !known {
			var owners []string
			for _, owner := range workloads.FlagOwners()[flag] {
				owners = append(owners, owner.Name)
			}
			return nil, fmt.Errorf("--%s is only for the %s model", flag, strings.Join(owners, " or the "))
		}
		var err error
		if options[flag], err = option.Read(q.Options[flag]); err != nil {
			return nil, err
		}
	}
	return json.Marshal(options)
}

// Ask has the model's oracle judge the history at path, which messages call name, and checks what it
// says. flaw is a schema.Reason why the finding, whatever it says, decides nothing.
func (q Question) Ask(ctx context.Context, path, name string) (f oracle.Finding, flaw, err error) {
	// The runner reads the history while the oracle does.
	file, err := os.Open(path)
	if err != nil {
		return f, nil, invalid(name, err.Error())
	}
	var h *foreign.History
	var unread error
	var reading sync.WaitGroup
	defer reading.Wait()
	defer file.Close()
	options, err := q.options(true)
	if err != nil {
		return f, nil, err
	}
	reading.Go(func() { h, unread = foreign.Read(file, builtin.OracleOf(q.Model), options, q.MaxMemory) })
	if f, err = q.ask(ctx, path, true); err != nil {
		return f, nil, err
	} else if f.Status == oracle.Invalid {
		return f, nil, invalid(name, f.Message)
	} else if f.Status == oracle.Limit {
		return f, nil, nil
	}
	if reading.Wait(); errors.Is(unread, history.ErrTooLarge) {
		return oracle.Finding{Schema: f.Schema, Status: oracle.Limit, Message: unread.Error()}, nil, nil
	} else if unread != nil {
		return f, nil, invalid(name, unread.Error())
	}
	f.Tolerated = append(f.Tolerated, h.Notes...)
	switch {
	case f.Status == oracle.Violation:
		flaw = confirmClasses(h, &f)
	case h.Disorder != nil:
		flaw = disordered(h.Disorder)
	case f.Status == oracle.OK:
		flaw = q.certify(ctx, h, path, f.Certificate)
	}
	f.Certificate = nil
	return f, flaw, nil
}

func invalid(name, message string) error {
	return schema.ConfigInvalid.Reason("%s: %s", text.OneLine(name), text.OneLine(message)).
		Try("check the file and --model against docs/check.md")
}

func disordered(why error) error {
	if errors.Is(why, foreign.ErrUninvoked) {
		return schema.HistoryUnordered.Reason("%v", why).
			Try("record the invokes too, or ask for --consistency serializable and mark no read final")
	}
	return schema.HistoryUnordered.Reason("%v", why)
}

func (q Question) ask(ctx context.Context, path string, brief bool) (oracle.Finding, error) {
	binary, err := lock.FindOracle()
	if err != nil {
		return oracle.Finding{}, err
	}
	options, err := q.options(brief)
	if err != nil {
		return oracle.Finding{}, err
	}
	answer := Ask(ctx, Call{
		Command: []string{binary},
		Request: oracle.Request{Oracle: builtin.OracleOf(q.Model), History: path, Complete: true, Options: options},
	})
	return answer.Finding, answer.Err
}

// confirmClasses keeps each class of a violation whose witness holds. It returns why the first does not, if none does.
func confirmClasses(h *foreign.History, f *oracle.Finding) error {
	var held history.Violations
	var flaws []error
	for _, a := range anomaliesOf(*f) {
		if flaw := confirmClass(*h, &a); flaw != nil {
			flaws = append(flaws, flaw)
		} else {
			held = append(held, a)
		}
	}
	if held == nil {
		return flaws[0]
	}
	f.Class, f.Message, f.Witness, f.Others = held[0].Class, held[0].Message, held[0].Witness, held[1:]
	for _, flaw := range flaws {
		f.Tolerated = append(f.Tolerated, unconfirmed(flaw))
	}
	return nil
}

// confirmClass checks one witness, and puts in its place the operations as the file has them. What it
// learns of the order of the lines holds only for that witness, so it is given a copy of the History.
func confirmClass(h foreign.History, a *oracle.Anomaly) error {
	witness, err := h.Confirm(a.Witness)
	const fails = "the oracle found a violation (%.200s), but %v"
	switch {
	case err == nil:
		a.Witness = witness
		return nil
	case errors.Is(err, h.Disorder):
		return disordered(err)
	case errors.Is(err, workload.ErrTooHard):
		return schema.OracleLimit.Reason(fails, a.Message, err).Try("record unique values, which need no search")
	}
	return schema.OracleBadWitness.Reason(fails, a.Message, err).Try(suspectTheOracle)
}

const suspectTheOracle = "see which thesis-oracle runs ($THESIS_ORACLE), or report it with the history"

// certify checks an oracle's "ok": by its certificate or, if the model has none, by a control.
func (q Question) certify(ctx context.Context, h *foreign.History, path string, certificate []int64) error {
	if h.Control != "" {
		if err := q.control(ctx, h.Control); err != nil {
			return err
		}
	} else if certificate == nil {
		// The oracle of 0.1.0 leaves it out of a brief finding.
		whole, err := q.ask(ctx, path, false)
		if err != nil {
			return err
		}
		certificate = whole.Certificate
	}
	if err := h.Certify(certificate); err != nil {
		return schema.OracleBadCertificate.Reason("the oracle said ok, but its certificate does not hold: %v", err).
			Try(suspectTheOracle)
	}
	if h.Vacuous != nil {
		return schema.HistoryVacuous.Reason("no write was seen to take effect: %v", h.Vacuous)
	}
	return nil
}

// control has the oracle reject a history that is certainly wrong.
func (q Question) control(ctx context.Context, wrong string) error {
	file, err := os.CreateTemp("", "thesis-control-")
	if err != nil {
		return schema.HostError.Reason("making room for a control: %v", err)
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(wrong)
	if err = errors.Join(err, file.Close()); err != nil {
		return schema.HostError.Reason("writing a control: %v", err)
	}
	f, err := q.ask(ctx, file.Name(), true)
	if err == nil && f.Status != oracle.Violation {
		return schema.ControlMissed.Reason("the oracle said ok, but does not reject a history that is certainly wrong").
			Try(suspectTheOracle)
	}
	return err
}
