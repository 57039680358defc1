package foreign

import (
	"time"

	"github.com/thesis/thesis/pkg/oracle"
)

// allowWithin rewrites translated operations for a workload's checks, which count within from each
// write and believe every mark. Here it counts from the last write, and no read before that is final.
func (h *History) allowWithin(all []oracle.Op) {
	if h.within == 0 {
		return
	}
	var last int64
	for _, op := range h.ops {
		if op.Type != oracle.Fail && h.Writes(op) {
			last = max(last, op.Start, op.End)
		}
	}
	for i, op := range all {
		all[i].End, all[i].Final = max(op.End, last), op.Final && time.Duration(op.Start-last) > h.within
	}
}
