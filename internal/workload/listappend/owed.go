package listappend

import (
	"encoding/json"
	"sync"

	"github.com/thesis/thesis/internal/workload"
)

// committed follows the appends that a final read must show: those of each transaction
// that was acknowledged, or of which a read has shown any. It is safe for concurrent use.
type committed struct {
	owed workload.Owed
	// open holds, by each of its elements, a transaction that is not known to have committed.
	open sync.Map
}

func (c *committed) send(steps []Step) workload.Request {
	for _, step := range steps {
		if step.Appends() {
			c.open.Store(workload.Integer(step.Value), steps)
		}
	}
	return request(steps...)
}

// learn takes the completed steps of a transaction.
func (c *committed) learn(steps []Step) {
	c.commit(steps)
	for _, step := range steps {
		if step.Appends() {
			continue
		}
		for _, element := range workload.Integers(step.Value) {
			if writer, open := c.open.Load(element); open {
				c.commit(writer.([]Step))
			}
		}
	}
}

func (c *committed) commit(steps []Step) {
	for _, step := range steps {
		if step.Appends() {
			c.owed.Add(step.Key, workload.Integer(step.Value))
			c.open.Delete(workload.Integer(step.Value))
		}
	}
}

// Lacks implements workload.Accumulator.
func (c *committed) Lacks(read workload.Request, value json.RawMessage) int {
	var shown []int64
	if value != nil {
		shown = workload.Integers(StepsOf(value)[0].Value)
	}
	return c.owed.Lacks(StepsOf(read.Value)[0].Key, shown)
}
