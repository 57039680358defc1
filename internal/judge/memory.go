package judge

import (
	"runtime/debug"
	"sync"
)

// garbagePercent is how much garbage may lie beside a history's operations. Go's default is as much again.
const garbagePercent = 25

var holding sync.Mutex

// sparingly runs a step whose memory grows with the history. Such steps run one at a time, also
// among worlds, and each gives its memory back, so the runner's peak is that of the largest alone.
func sparingly(step func() error) error {
	holding.Lock()
	defer holding.Unlock()
	defer debug.SetGCPercent(debug.SetGCPercent(garbagePercent))
	defer debug.FreeOSMemory()
	return step()
}
