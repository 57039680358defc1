package builtin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/kvappend"
	"github.com/thesis/thesis/internal/oracle/listappend"
	"github.com/thesis/thesis/internal/oracle/mutex"
	"github.com/thesis/thesis/internal/oracle/register"
	"github.com/thesis/thesis/internal/oracle/search"
	"github.com/thesis/thesis/internal/oracle/set"
	"github.com/thesis/thesis/pkg/oracle"
)

// The limits that hold unless the options say otherwise.
const (
	defaultSteps  = 200_000_000
	defaultMemory = 2 << 30
)

// modelOptions are those of every oracle that judges a history.
type modelOptions struct {
	MaxSteps int64 `json:"max_steps"`
	// MaxMemory is in bytes.
	MaxMemory int64 `json:"max_memory"`
	// Brief asks for a finding that only people will read: it has no
	// certificate, and a long witness is shortened.
	Brief bool `json:"brief"`
}

func (o modelOptions) common() modelOptions { return o }

func (o modelOptions) Validate() error {
	if o.MaxSteps < 0 || o.MaxMemory < 0 {
		return errors.New("max_steps and max_memory cannot be negative")
	}
	return nil
}

// subject is what a model is given.
type subject struct {
	ops    []*history.Op
	limits search.Limits
	// foreign says that the history is whole, and not that of a world.
	foreign bool
}

// ofHistory makes an oracle of a model. It counts the operations that succeeded.
func ofHistory[O interface{ common() modelOptions }](check func(subject, O) (oracle.Finding, error)) builder {
	return withOptions(func(req oracle.Request, opts O) (oracle.Finding, error) {
		s, err := load(req, opts.common())
		if err != nil {
			return oracle.Finding{}, err
		}
		finding, err := check(s, opts)
		if finding.Checked = history.CountOk(s.ops); finding.Checked == 0 {
			finding = oracle.Finding{Status: oracle.Unknown, Message: "No operation succeeded, so nothing was observed."}
		} else if finding.Status == oracle.OK && s.foreign && !history.Observed(s.ops) {
			finding = oracle.Finding{Status: oracle.Unknown, Message: "No read succeeded, so nothing was observed."}
		}
		if op := history.Backwards(s.ops); op != nil && s.foreign {
			finding.Message += fmt.Sprintf(" The file's times go backwards at #%d: this holds only if its records are in the order that they happened.", op.Invoke)
		}
		if opts.common().Brief {
			finding.Certificate = nil
		}
		return finding, err
	})
}

func load(req oracle.Request, opts modelOptions) (subject, error) {
	memory := cmp.Or(opts.MaxMemory, defaultMemory)
	// What is live is counted against the limit. This keeps garbage under it too.
	debug.SetMemoryLimit(max(memory, 32<<20))
	f, err := os.Open(req.History)
	if err != nil {
		return subject{}, err
	}
	defer func() { _ = f.Close() }()
	ops, used, err := history.Read(f, memory)
	return subject{ops, search.Limits{Steps: cmp.Or(opts.MaxSteps, defaultSteps), Memory: memory - used}, req.Complete && req.World == ""}, err
}

type registerOptions struct {
	modelOptions
	Initial json.RawMessage `json:"initial"`
}

func checkRegister(s subject, o registerOptions) (oracle.Finding, error) {
	opts := register.Options{Brief: o.Brief, Limits: s.limits}
	if o.Initial != nil {
		var err error
		if opts.Initial, err = history.Canonical(o.Initial); err != nil {
			return oracle.Finding{}, fmt.Errorf("option initial: %w", err)
		}
	}
	return register.Check(s.ops, opts)
}

func checkStrings(s subject, _ modelOptions) (oracle.Finding, error) {
	return kvappend.Check(s.ops, s.limits)
}

func checkMutex(s subject, _ modelOptions) (oracle.Finding, error) {
	return mutex.Check(s.ops, s.limits)
}

func checkSet(s subject, _ modelOptions) (oracle.Finding, error) { return set.Check(s.ops, s.foreign) }

type listOptions struct {
	modelOptions
	Consistency listappend.Level `json:"consistency"`
}

func checkLists(s subject, o listOptions) (oracle.Finding, error) {
	return listappend.Check(s.ops, cmp.Or(o.Consistency, listappend.StrictSerializable), s.limits.Steps)
}
