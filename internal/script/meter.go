package script

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// maxNativeStack bounds recursion inside the parser and the built-ins.
const maxNativeStack = 16 << 20

// meter watches the engine's processor time and memory from beside the program.
// What is too sudden for it meets the kernel's limits, which are set wider.
type meter struct {
	mu   sync.Mutex    // held while the program waits, so that waiting costs nothing
	free time.Duration // processor time that was not the program's
}

func startMeter(limits Limits, exceeded func(Ceiling)) (*meter, error) {
	debug.SetMaxStack(maxNativeStack)
	debug.SetMemoryLimit(int64(limits.Memory) * 3 / 2)
	m := &meter{free: processorTime()}
	go func() {
		for range time.Tick(5 * time.Millisecond) {
			m.mu.Lock()
			if holdsMoreThan(uint64(limits.Memory)) {
				exceeded(CeilingMemory)
			}
			if processorTime()-m.free > limits.Compute {
				exceeded(CeilingCompute)
			}
			m.mu.Unlock()
		}
	}()
	return m, confine(limits)
}

// holdsMoreThan does not take the last collection's word. That counts as live all that was
// allocated while it ran, which is much on a busy host, so a second one is made to allow for it.
func holdsMoreThan(limit uint64) bool {
	live, before := heap()
	if live <= limit {
		return false
	}
	runtime.GC()
	live, after := heap()
	return live > limit+after-before
}

// heap returns the bytes that the last collection kept, and those ever allocated.
func heap() (live, allocated uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64(), samples[1].Value.Uint64()
}

// paused runs wait at no cost to the program.
func (m *meter) paused(wait func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := processorTime()
	wait()
	m.free += processorTime() - before
}
