package verdict

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/judge/evidence"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// readSlack is how long after a promised time the reads that were made for it may end.
const readSlack = 100 * time.Millisecond

// waitSource tells how long acknowledged work took to show, where the final reads had to wait for it.
type waitSource struct{}

func (waitSource) examine(w facts, found *findings) {
	waited, ok := w.Find(oracle.EventWaited)
	if !ok || waited.Figures["lacking"] > 0 {
		return
	}
	took, within := time.Duration(waited.Figures["duration"]), time.Duration(waited.Figures["within"])
	seen := fmt.Sprintf("the last acknowledged write was seen at every node %s after the load ended", brief(took))
	switch {
	case within == 0:
		found.note("waited", took.Milliseconds(), "%s.", seen)
	case took < within+readSlack:
		found.note("waited", took.Milliseconds(), "%s; workload.within is %s.", seen, within)
	default:
		found.warn("waited",
			"%s; the reads were too slow to tell whether workload.within, %s, was kept.", seen, within)
	}
}

// restsOnWithin reports whether a violation is one only because work took longer than was promised.
func restsOnWithin(e *evidence.Evidence, f schema.Finding) bool {
	waited, _ := e.Find(oracle.EventWaited)
	return strings.HasPrefix(f.Class, "late-") || waited.Figures["within"] > 0 && waitedInVain(waited, f)
}

func waitedInVain(waited oracle.Event, f schema.Finding) bool {
	return waited.Figures["lacking"] > 0 &&
		slices.ContainsFunc(f.Witness.Ops, func(op oracle.Op) bool { return op.Final })
}

// withWait adds, to a violation that a final read shows, how long that read had waited in vain.
func withWait(w facts, f schema.Finding) schema.Finding {
	waited, _ := w.Find(oracle.EventWaited)
	took := time.Duration(waited.Figures["duration"]).Round(100 * time.Millisecond)
	limit := time.Duration(waited.Figures["limit"])
	switch {
	case !waitedInVain(waited, f):
	case waited.Figures["within"] > 0:
		f.Message += fmt.Sprintf(" The final reads waited for the %s that workload.within allows.", limit)
	default:
		f.Message += fmt.Sprintf(" The final reads waited %s, and nothing more showed in the last %s.", took, limit)
		if kind, _ := workloads.JudgedBy(f.Oracle); kind.TakesWithin() {
			f.Message += " If the system may take longer, set workload.within."
		}
	}
	return f
}
