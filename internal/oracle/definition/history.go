package definition

import (
	"cmp"
	"errors"
	"os"
	"runtime/debug"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/search"
	"github.com/thesis/thesis/pkg/oracle"
)

// The limits that hold unless the options say otherwise.
const (
	DefaultSteps  = 200_000_000
	defaultMemory = 2 << 30
)

// Options are those of every oracle that judges a history. One with more embeds them.
type Options struct {
	MaxSteps int64 `json:"max_steps"`
	// MaxMemory is in bytes.
	MaxMemory int64 `json:"max_memory"`
	// Brief asks that a long witness be shortened, for people to read.
	Brief bool `json:"brief"`
}

func (o Options) common() Options { return o }

// Validate refuses limits that cannot be met.
func (o Options) Validate() error {
	if o.MaxSteps < 0 || o.MaxMemory < 0 {
		return errors.New("max_steps and max_memory cannot be negative")
	}
	return nil
}

// History is what such an oracle is given.
type History struct {
	Ops    []*history.Op
	Limits search.Limits
	// Foreign says that the history is whole, and not that of a world.
	Foreign bool
	// Events is the path of a world's events, if there are any.
	Events string
}

// OfHistory defines an oracle that judges a history, and counts the operations that succeeded.
func OfHistory[O interface{ common() Options }](
	name string, check func(History, O) (oracle.Finding, error), models ...string,
) Oracle {
	defined := WithOptions(name, func(req oracle.Request, opts O) (oracle.Finding, error) {
		h, err := load(req, opts.common())
		if err != nil {
			return oracle.Finding{}, err
		}
		finding, err := check(h, opts)
		if finding.Checked = history.CountOk(h.Ops); finding.Checked == 0 {
			finding = oracle.Finding{Status: oracle.Unknown, Message: "No operation succeeded, so nothing was observed."}
		} else if finding.Status == oracle.OK && h.Foreign && !history.Observed(h.Ops) {
			finding = oracle.Finding{Status: oracle.Unknown, Message: "No read succeeded, so nothing was observed."}
		}
		return finding, err
	})
	defined.Models = models
	return defined
}

func load(req oracle.Request, opts Options) (History, error) {
	memory := cmp.Or(opts.MaxMemory, defaultMemory)
	// What is live is counted against the limit. This keeps garbage under it too.
	debug.SetMemoryLimit(max(memory, 32<<20))
	f, err := os.Open(req.History)
	if err != nil {
		return History{}, err
	}
	defer func() { _ = f.Close() }()
	ops, used, err := history.Read(f, memory)
	limits := search.Limits{Steps: cmp.Or(opts.MaxSteps, DefaultSteps), Memory: memory - used}
	return History{ops, limits, req.Complete && req.World == "", req.Events}, err
}
