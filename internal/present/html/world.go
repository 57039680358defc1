package html

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/oracle/history"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// world is one world of a page. Only one that is Detailed has more than its outcome.
type world struct {
	schema.Outcome
	// ID names it within the page, and Ref to a command.
	ID, Ref  string
	Detailed bool

	Plan     *schema.World
	Result   schema.Result
	Findings []*finding
	Overview *drawing
	Traffic  *traffic
	Reach    *reach
	Logs     *logs
	// Lacks says what could not be shown, and why.
	Lacks []string

	conditions conditions
}

// load reads a world of a verified bundle, with about logBudget bytes for its logs.
func (w *world) load(b *corpus.Bundle, logBudget int64) (err error) {
	w.Detailed, w.Logs = true, &logs{}
	if slices.Contains(b.Files(w.Name), w.file(schema.WorldFile)) {
		plan, err := b.Plan(w.Name)
		if w.Plan = &plan; err != nil {
			return err
		}
	}
	if w.Result, err = b.Result(w.Name); errors.Is(err, fs.ErrNotExist) {
		w.lack("This world was never judged, so it has no checklist and no record of its faults.")
	} else if err != nil {
		return err
	}
	events, err := readLines[oracle.Event](w, b, schema.EventsFile, "record of events")
	if err != nil {
		return err
	}
	w.conditions = newConditions(w.Result.Faults, events)
	w.Reach = w.conditions.reach()
	w.addFindings()
	err = w.read(b, schema.HistoryFile, "history", func(r io.Reader) error {
		ops, err := readHistory(r, math.MaxInt64)
		if err == nil {
			w.Traffic = newTraffic(ops, w.conditions.end)
		}
		if err == nil && w.Plan != nil {
			kind, _ := workloads.Lookup(w.Plan.Workload.Type)
			w.addCharts(ops, kind.Oracle, kind.OptionsIn(*w.Plan))
		}
		return err
	})
	if err != nil {
		return err
	}
	w.Overview = overview(w.conditions, w.Traffic, w.Violations)
	return w.loadLogs(b, newFocus(events, w.Result.Faults, w.Findings), logBudget)
}

func (w *world) addFindings() {
	for _, f := range w.Violations[:min(mostFindings, len(w.Violations))] {
		w.Findings = append(w.Findings, newFinding(f, w))
	}
}

// readHistory takes an empty file for a history in which nothing was invoked.
func readHistory(r io.Reader, memory int64) ([]*history.Op, error) {
	head := make([]byte, 1)
	if n, err := io.ReadFull(r, head); n == 0 && errors.Is(err, io.EOF) {
		return nil, nil
	}
	ops, _, err := history.Read(io.MultiReader(bytes.NewReader(head), r), memory)
	return ops, err
}

func (w *world) file(name string) string { return w.Name + "/" + name }

func (w *world) lack(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(w.Lacks, text) {
		w.Lacks = append(w.Lacks, text)
	}
}

// read hands use a file of the world. If the file is not to be had, or was sealed
// in a state that use cannot read, the page says so. Only damage is an error.
func (w *world) read(b *corpus.Bundle, name, what string, use func(io.Reader) error) error {
	r, err := b.Open(w.file(name))
	switch why, _ := errors.AsType[schema.Reason](err); {
	case why.Code == schema.EvidenceRemoved:
		w.lack("Its history and logs were removed by prune --slim, "+
			"so there are no charts of operations and no log lines. Try: %s.", why.Hint)
	case errors.Is(err, fs.ErrNotExist):
		w.lack("It has no %s.", what)
	case err != nil:
		return err
	default:
		defer r.Close()
		if err := use(r); err != nil {
			w.lack("Its %s is as it was sealed, but cannot be read: %v.", what, err)
		}
	}
	return nil
}

func readLines[T any](w *world, b *corpus.Bundle, name, what string) (all []T, err error) {
	err = w.read(b, name, what, func(r io.Reader) (err error) {
		all, err = oracle.ReadLines[T](r)
		return err
	})
	return all, err
}

func (w *world) loadLogs(b *corpus.Bundle, f focus, budget int64) error {
	byService := map[string]*source{}
	for _, entry := range b.Manifest.Files {
		if name, isLog := strings.CutPrefix(entry.Path, w.file(schema.LogsDir+"/")); isLog && !entry.Removed {
			service := strings.TrimSuffix(strings.TrimSuffix(name, ".zst"), ".log")
			s := &source{Service: service, File: entry.Path, Size: entry.Size}
			byService[s.Service], w.Logs.Sources = s, append(w.Logs.Sources, s)
		}
	}
	times, err := readLines[schema.LogTime](w, b, schema.LogTimesFile, "record of when its logs were written")
	if err != nil {
		return err
	}
	for _, t := range times {
		if s := byService[t.Service]; s != nil {
			s.times = append(s.times, t)
		}
	}
	for s, share := range shares(w.Logs.Sources, packing*budget) {
		err := w.read(b, strings.TrimPrefix(s.File, w.file("")), "log of "+s.Service, func(r io.Reader) error {
			return s.read(r, share, f.moments, f.quoted[s.Service])
		})
		if err != nil {
			return err
		}
	}
	return w.Logs.pack(f, budget)
}

// Why is the world's bugs or, without any, its reasons.
func (w *world) Why() string {
	var all []string
	for _, f := range w.Violations {
		all = append(all, f.String())
	}
	for _, why := range w.Reasons {
		if len(w.Violations) == 0 {
			all = append(all, string(why.Code))
		}
	}
	return strings.Join(slices.Compact(all), ", ")
}

// Origin says from when its times count.
func (w *world) Origin() string {
	if w.conditions.loaded {
		return "the start of the load"
	}
	return "the boot, as the load was not seen to begin"
}

// HasRoles reports whether any service was seen to lead.
func (w *world) HasRoles() bool {
	for _, changes := range w.conditions.states {
		if slices.ContainsFunc(changes, func(c change) bool { return c.state == "leader" }) {
			return true
		}
	}
	return false
}

// Unmet counts the checks that are not met.
func (w *world) Unmet() (n int) {
	for _, c := range w.Result.Checks {
		if !c.Met {
			n++
		}
	}
	return n
}

// Effect says what a fault did.
func (w *world) Effect(f schema.RealizedFault) string { return w.conditions.effect(f) }
