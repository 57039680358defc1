package html

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// A world shows mostFindings violations. Of each list in a witness, mostDrawn
// entries are drawn and mostListed are listed.
const (
	mostFindings = 6
	mostDrawn    = 16
	mostListed   = 40
)

// finding is a violation, ready to be shown.
type finding struct {
	schema.Finding
	ID    string
	World *world
	// Plainly says what its class means, if that is known.
	Plainly         string
	Timeline, Graph *drawing
	// Timed is false for a history that has an order and no times.
	Timed bool
	// Hatched says that the timeline shows a fault, and Dashed an unknown outcome.
	Hatched, Dashed bool
	// Top marks one that is shown above the worlds, and Seen counts the worlds with its bug.
	Top  bool
	Seen int
}

// classes has, for the classes of the built-in oracles, what each means and what
// is wrong with an operation of kind f at which its arrows end.
var classes = map[string]struct{ plainly, f, blame string }{
	"stale-read":      {"A read must see the newest write that finished before it began. This one saw an older value.", "read", "stale"},
	"lost-update":     {"An update took effect on a value that another had already replaced, so one of the two is lost.", "cas", "on an old value"},
	"lost-add":        {"The system said that it had stored an element, and later did not have it.", "read", "adds are missing"},
	"unwritten-value": {"A client saw a value that no client had written by then.", "", ""},
	"G0":              {"Transactions overwrote each other in an order that differs from key to key.", "", ""},
	"G1c":             {"Transactions each saw the other's writes, so neither can have come first.", "", ""},
	"G-single":        {"A transaction missed a write of another, and yet depends on that other.", "", ""},
	"G2-item":         {"Run one at a time, in any order, these transactions could not have given these results.", "", ""},
}

func newFinding(f schema.Finding, w *world) *finding {
	f.Witness.Ops = slices.SortedFunc(slices.Values(f.Witness.Ops), func(a, b oracle.Op) int { return cmp.Compare(a.Invoke, b.Invoke) })
	v := &finding{Finding: f, World: w, ID: fmt.Sprint(w.ID, "-bug", len(w.Findings)+1), Plainly: classes[f.Class].plainly}
	v.Timed = len(f.Witness.Ops) == 0 || slices.ContainsFunc(f.Witness.Ops, func(op oracle.Op) bool { return op.Start != 0 || op.End != 0 })
	v.Timeline, v.Graph = v.timeline(), v.graph()
	return v
}

// The marks by which a link names a row of the logs.
func opMark(op oracle.Op) string { return fmt.Sprint("op:", op.Invoke) }
func eventMark(e oracle.Event) string {
	return fmt.Sprint("event:", e.Time, ":", text.Escape(string(e.Type)))
}
func lineMark(l oracle.LogLine) string {
	return fmt.Sprint("line:", text.Escape(l.Service), ":", l.Line)
}

// link returns nil if there are no logs to lead to.
func (f *finding) link(mark string) *logLink {
	if f.World.Logs == nil {
		return nil
	}
	return &logLink{f.World.ID, mark}
}

func (f *finding) OpLink(op oracle.Op) *logLink       { return f.link(opMark(op)) }
func (f *finding) EventLink(e oracle.Event) *logLink  { return f.link(eventMark(e)) }
func (f *finding) LineLink(l oracle.LogLine) *logLink { return f.link(lineMark(l)) }

// Under names the faults whose windows an operation overlaps.
func (f *finding) Under(op oracle.Op) string {
	var names []string
	for _, fault := range f.World.stage.faults {
		if overlaps(op, fault) {
			names = append(names, fmt.Sprint("fault ", fault.Number))
		}
	}
	return cmp.Or(strings.Join(names, ", "), "no fault")
}

// blame returns what is wrong with an operation, if the arrows end at it and at no other.
func (f *finding) blame(op oracle.Op) string {
	class, ends := classes[f.Class], map[int64]bool{}
	if op.F != class.f {
		return ""
	}
	for _, step := range f.Witness.Steps {
		if step.Edge != nil {
			ends[step.Edge.To] = true
		}
	}
	for _, step := range f.Witness.Steps {
		if step.Edge != nil {
			delete(ends, step.Edge.From)
		}
	}
	if len(ends) != 1 || !ends[op.Invoke] {
		return ""
	}
	return class.blame
}

// servedBy says who answered an operation, and how.
func (f *finding) servedBy(op oracle.Op) string {
	text := fmt.Sprintf("#%d %s", op.Invoke, op.Type)
	if op.Node != "" {
		text += " at " + clip(16, op.Node)
	}
	return text
}

// Circumstances says how the witness stands to the faults, where that is simple to say.
func (f *finding) Circumstances() string {
	s, ops := f.World.stage, f.Witness.Ops
	if len(ops) == 0 || len(f.World.Result.Checks) == 0 {
		return ""
	}
	for _, op := range ops[:min(mostDrawn, len(ops))] {
		for _, fault := range s.faults {
			if f.blame(op) != "" && overlaps(op, fault) && slices.Contains(fault.Services, op.Node) {
				return fmt.Sprintf("%s gave that answer under fault %d (%s).", op.Node, fault.Number, s.effect(fault))
			}
		}
	}
	var meanwhile []string
	begun := false
	for _, fault := range s.faults {
		if slices.ContainsFunc(ops, func(op oracle.Op) bool { return op.Return >= fault.From || op.Return == oracle.Never }) {
			if begun = true; ops[0].Invoke < fault.To && len(meanwhile) <= mostRows {
				meanwhile = append(meanwhile, fmt.Sprintf("fault %d (%s)", fault.Number, s.effect(fault)))
			}
		}
	}
	switch {
	case !begun:
		return "No fault had begun."
	case len(meanwhile) > 0 && len(meanwhile) <= 3:
		return "Meanwhile: " + strings.Join(meanwhile, ", ") + "."
	}
	return ""
}

// Time spells a time finely enough to part the ends of each operation.
func (f *finding) Time(time int64) string {
	ops := f.Witness.Ops[:min(mostListed, len(f.Witness.Ops))]
	if slices.ContainsFunc(ops, func(op oracle.Op) bool { return seconds(op.Start) == seconds(op.End) }) {
		return fmt.Sprintf("%.6fs", float64(time)/1e9)
	}
	return seconds(time)
}

func overlaps(op oracle.Op, f schema.RealizedFault) bool {
	return op.Invoke < f.To && (op.Return >= f.From || op.Return == oracle.Never)
}
