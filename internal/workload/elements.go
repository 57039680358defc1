package workload

import (
	"encoding/json"
	"slices"
	"strconv"
	"sync"

	"github.com/thesis/thesis/pkg/schema"
)

// collections is what the generators of sets and of lists share.
type collections struct {
	mix []schema.Weight

	mu   sync.Mutex
	keys keyspace
	// last makes each element unique.
	last int64
}

func (c *collections) element() json.RawMessage {
	c.last++
	return strconv.AppendInt(nil, c.last, 10)
}

func (c *collections) acknowledge(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if key != probeKey {
		c.keys.fresh = key
	}
}

func (c *collections) Retire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keys.retire()
}

func (c *collections) used() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.keys.list()
}

// elementsOf decodes a list of integers, or null for an empty one. Systems that
// store text give them back as strings.
func elementsOf(value json.RawMessage) ([]int64, bool) {
	var numbers []json.Number
	if json.Unmarshal(value, &numbers) != nil {
		return nil, false
	}
	elements := make([]int64, len(numbers))
	for i, number := range numbers {
		n, err := number.Int64()
		if elements[i] = n; err != nil || n > schema.MaxInt || n < -schema.MaxInt {
			return nil, false
		}
	}
	return elements, true
}

func holds(list, element json.RawMessage) bool {
	elements, _ := elementsOf(list)
	n, _ := strconv.ParseInt(string(element), 10, 64)
	return slices.Contains(elements, n)
}
