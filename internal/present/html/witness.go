package html

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/present"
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
	ID                     string
	World                  *world
	Anomaly                present.Anomaly
	Times                  present.Times
	Timeline, Graph, Chart *drawing
	// Hatched says that the timeline shows a fault, and Dashed an unknown outcome.
	Hatched, Dashed bool
	// Top marks one that is shown above the worlds, and Seen counts the worlds with its bug.
	Top  bool
	Seen int
}

func newFinding(f schema.Finding, w *world) *finding {
	f.Witness.Ops = present.InOrder(f.Witness.Ops)
	v := &finding{
		Finding: f, World: w, ID: fmt.Sprint(w.ID, "-bug", len(w.Findings)+1),
		Anomaly: present.Explain(f.Oracle, f.Class), Times: present.TimesOf(f.Witness.Ops),
	}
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

// Under names the faults that an operation overlaps.
func (f *finding) Under(op oracle.Op) string {
	return cmp.Or(present.Under(op, f.World.conditions.faults), "no fault")
}

// blame returns what is wrong with an operation, if the arrows end at it and at no other.
func (f *finding) blame(op oracle.Op) string {
	if op.F != f.Anomaly.F {
		return ""
	}
	ends := map[int64]bool{}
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
	return f.Anomaly.Blame
}

// servedBy says who answered an operation, and how.
func (f *finding) servedBy(op oracle.Op) string {
	answer := fmt.Sprintf("#%d %s", op.Invoke, op.Type)
	if op.Node != "" {
		answer += " at " + clip(16, op.Node)
	}
	return answer
}

// Circumstances says how the witness stands to the faults, where that is simple to say.
func (f *finding) Circumstances() string {
	s, ops := f.World.conditions, f.Witness.Ops
	if len(ops) == 0 || len(f.World.Result.Checks) == 0 {
		return ""
	}
	for _, op := range ops[:min(mostDrawn, len(ops))] {
		for _, fault := range s.faults {
			if f.blame(op) != "" && present.Overlaps(op, fault) && slices.Contains(fault.Services, op.Node) {
				return fmt.Sprintf("%s gave that answer under fault %d (%s).", op.Node, fault.Number, s.effect(fault))
			}
		}
	}
	var meanwhile []string
	begun := false
	for _, fault := range s.faults {
		endsLater := func(op oracle.Op) bool { return op.Return >= fault.From || op.Return == oracle.Never }
		if slices.ContainsFunc(ops, endsLater) {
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
