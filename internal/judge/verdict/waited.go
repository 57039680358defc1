package verdict

import (
	"fmt"
	"slices"
	"time"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// waitSource tells how long acknowledged work took to show, where the final reads had to wait for it.
type waitSource struct{}

func (waitSource) examine(w facts, found *findings) {
	waited, ok := w.Find(oracle.EventWaited)
	if !ok || waited.Figures["lacking"] > 0 {
		return
	}
	promise := ""
	if within := time.Duration(waited.Figures["within"]); within > 0 {
		promise = fmt.Sprintf("; workload.within is %s", within)
	}
	found.note("waited", 0, "The last of the acknowledged writes was seen at every node %s after the load ended%s.",
		time.Duration(waited.Figures["duration"]).Round(time.Millisecond), promise)
}

// withWait adds, to a violation that a final read shows, how long that read had waited in vain.
func withWait(w facts, f schema.Finding) schema.Finding {
	waited, _ := w.Find(oracle.EventWaited)
	took := time.Duration(waited.Figures["duration"]).Round(100 * time.Millisecond)
	limit := time.Duration(waited.Figures["limit"])
	switch {
	case waited.Figures["lacking"] == 0 || !slices.ContainsFunc(f.Witness.Ops, func(op oracle.Op) bool { return op.Final }):
	case waited.Figures["within"] > 0:
		f.Message += fmt.Sprintf(" The final reads waited for the %s that workload.within allows.", limit)
	default:
		f.Message += fmt.Sprintf(" The final reads waited %s, and nothing more showed in the last %s."+
			" If the system may take longer, set workload.within.", took, limit)
	}
	return f
}
