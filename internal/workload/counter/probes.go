package counter

import (
	"strconv"
	"strings"

	"github.com/thesis/thesis/internal/workload"
)

// bitsPerKey keeps a probe's counter within 32 bits with a sign, even if its first add is made by many nodes at once.
const bitsPerKey = 26

// probes gives each add of a probe a bit of its own, so that a sum shows which of them it holds, whichever
// were lost. The bits go from high to low, so that an add which counts twice carries into no later one.
type probes struct{ spent int }

func (p *probes) key() string {
	if p.spent < bitsPerKey {
		return workload.ProbeKey
	}
	return workload.ProbeKey + strconv.Itoa(p.spent/bitsPerKey)
}

func (p *probes) next() workload.Request { return add(p.key(), 1<<(bitsPerKey-1-p.spent%bitsPerKey)) }

// spend is told of an add that may have happened, and reports whether it was a probe.
func (p *probes) spend(req workload.Request) bool {
	if req.Key == p.key() {
		p.spent++
	}
	return strings.HasPrefix(req.Key, workload.ProbeKey)
}
