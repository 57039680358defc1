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
//
// When a key's bits are spent, the adds go to a new one. A replica that is far behind shows only
// the adds of an older key, so the reads go round all the keys.
type probes struct {
	spent int
	// watched is the number of the key that is read, and examined says that a read of it has been looked at.
	watched  int
	examined bool
}

func probeKey(number int) string {
	if number == 0 {
		return workload.ProbeKey
	}
	return workload.ProbeKey + strconv.Itoa(number)
}

func (p *probes) key() string { return probeKey(p.spent / bitsPerKey) }

func (p *probes) look() workload.Request {
	if p.examined {
		p.watched, p.examined = (p.watched+1)%(p.spent/bitsPerKey+1), false
	}
	return read(probeKey(p.watched))
}

// shows reports whether the sum that the latest look returned holds an add.
func (p *probes) shows(sum int64, write workload.Request) bool {
	p.examined = true
	return write.Key == probeKey(p.watched) && sum&workload.Integer(write.Value) != 0
}

func (p *probes) next() workload.Request { return add(p.key(), 1<<(bitsPerKey-1-p.spent%bitsPerKey)) }

// spend is told of an add that may have happened, and reports whether it was a probe.
func (p *probes) spend(req workload.Request) bool {
	if req.Key == p.key() {
		p.spent++
	}
	return strings.HasPrefix(req.Key, workload.ProbeKey)
}
