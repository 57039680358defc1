package counter

import (
	"strconv"
	"strings"

	"github.com/thesis/thesis/internal/workload"
)

// bitsPerKey keeps a probe's counter within 32 bits with a sign.
const bitsPerKey = 30

// probes gives each add of a probe a bit of its own, so that a sum shows which of them it holds, whichever
// were lost. Adds that are under way at once may share one, but each then uses one up, which takes their carry.
type probes struct{ spent int }

func (p *probes) key() string {
	if p.spent < bitsPerKey {
		return workload.ProbeKey
	}
	return workload.ProbeKey + strconv.Itoa(p.spent/bitsPerKey)
}

func (p *probes) next() workload.Request { return add(p.key(), 1<<(p.spent%bitsPerKey)) }

// spend is told of an add that may have happened, and reports whether it was a probe.
func (p *probes) spend(req workload.Request) bool {
	if req.Key == p.key() {
		p.spent++
	}
	return strings.HasPrefix(req.Key, workload.ProbeKey)
}
