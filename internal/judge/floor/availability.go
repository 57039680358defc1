package floor

import (
	"slices"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// countEnding moves an operation out of the unknown ones, among which its invoke put it.
func countEnding(a *schema.Availability, op operation) {
	if op.Type == oracle.Info {
		return
	}
	switch a.Unknown--; {
	case op.unsupported(): // The system was never asked.
	case op.declined():
		a.Succeeded++
		a.Declined++
	case op.Type == oracle.Ok:
		a.Succeeded++
	default:
		a.Failed++
	}
}

// gaps times the stretches in which nothing succeeded.
type gaps struct {
	// began is the time of the last success, and touched lists the windows that have been open since.
	began   int64
	touched []*window
}

func (g *gaps) complete(op operation) {
	for _, w := range g.touched {
		w.availability.LongestGap = max(w.availability.LongestGap, op.Time-g.began)
	}
	if op.served() {
		g.began = op.Time
		g.touched = slices.DeleteFunc(g.touched, func(w *window) bool { return w.to != stillOpen })
	}
}

// Availability says how the operations fared that were under way in a fault's window.
func (t *Tracker) Availability(number int) (a schema.Availability) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if w := t.windows[number]; w != nil {
		a = w.availability
	}
	return a
}
