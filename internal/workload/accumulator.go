package workload

import (
	"encoding/json"
	"slices"
	"sync"
	"time"
)

// Accumulator is a Generator whose writes all stay in sight, though they may take time to show.
// Its final reads wait for them, for as long as the option Within says if its workload has that.
type Accumulator interface {
	// Shows reports whether the completed value of a probe's read holds a probe's write.
	Shows(value json.RawMessage, write Request) bool
	// Lacks counts the work that one of the final reads must show, as far as Complete has learnt,
	// and that a completed value of it does not. With no value, it counts all of that work.
	Lacks(read Request, value json.RawMessage) int
}

// Within is the promise that acknowledged work shows within so long of recovery.
var Within = DurationOption("within", "how long after the last write each may take to show", "to promise nothing")

// TakesWithin reports whether the workload has that option.
func (t Type) TakesWithin() bool {
	_, has := t.Option(Within.Name)
	return has
}

// WithinOf returns what the options of a workload's oracle promise, or 0.
func WithinOf(options json.RawMessage) time.Duration {
	var o struct{ Within string }
	_ = json.Unmarshal(options, &o)
	within, _ := time.ParseDuration(o.Within)
	return within
}

// Owed holds the elements that the final read of each key must show. It is safe for concurrent use.
type Owed struct {
	mu       sync.Mutex
	elements map[string]map[int64]bool
}

// Add notes that a key must show some elements.
func (o *Owed) Add(key string, elements ...int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.elements == nil {
		o.elements = map[string]map[int64]bool{}
	}
	if o.elements[key] == nil {
		o.elements[key] = map[int64]bool{}
	}
	for _, element := range elements {
		o.elements[key][element] = true
	}
}

// Lacks counts the elements that a key must show, and that are not among those shown.
func (o *Owed) Lacks(key string, shown []int64) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	lacks := len(o.elements[key])
	for _, element := range slices.Compact(slices.Sorted(slices.Values(shown))) {
		if o.elements[key][element] {
			lacks--
		}
	}
	return lacks
}
