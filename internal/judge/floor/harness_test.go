package floor_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/judge/floor"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// world tells a tracker of nodes a, b and c what happens, under the default floors.
type world struct {
	*floor.Tracker
	t      *testing.T
	now    time.Duration
	index  int64
	faults int
}

func newWorld(t *testing.T, planned ...string) *world { return worldOf(t, planOf(t, planned...)) }

func planOf(t *testing.T, planned ...string) schema.World {
	plan := schema.World{
		Nodes:    []schema.Node{{Name: "a"}, {Name: "b"}, {Name: "c"}},
		Workload: schema.Workload{Type: "register", Timeout: time.Second},
		Require:  schema.Require{WindowWrites: 1, WindowReads: 1},
	}
	for _, text := range planned {
		f, err := fault.Parse(text)
		require.NoError(t, err)
		plan.Faults = append(plan.Faults, f)
	}
	return plan
}

func worldOf(t *testing.T, plan schema.World) *world {
	tracker, err := floor.New(plan)
	require.NoError(t, err)
	return &world{Tracker: tracker, t: t}
}

func (w *world) inject(text string, services ...string) int {
	w.faults++
	w.Event(oracle.Event{Type: oracle.EventFault, Index: w.index, Fault: w.faults, Message: text, Services: services})
	return w.faults
}

func (w *world) heal(number int) {
	w.Event(oracle.Event{Type: oracle.EventHeal, Index: w.index, Fault: number})
}

func (w *world) follows(node string) {
	w.Event(oracle.Event{Type: oracle.EventRole, Service: node, Message: client.Follower})
}

func (w *world) record(r oracle.Record) {
	r.Index, r.Time = w.index, int64(w.now)
	w.index++
	w.Record(r)
}

// begin invokes an operation at a node, and returns the way to complete it.
func (w *world) begin(f, key, asked string) (end func(outcome oracle.Type, answered, why string)) {
	r := oracle.Record{Type: oracle.Invoke, Process: w.index, F: f, Key: key, Node: asked}
	w.record(r)
	return func(outcome oracle.Type, answered, why string) {
		r.Type, r.Node, r.Error = outcome, answered, why
		w.record(r)
	}
}

func (w *world) write(key, node string, outcome oracle.Type) {
	w.begin("write", key, node)(outcome, node, "")
}

func (w *world) read(key, node string, outcome oracle.Type) {
	w.begin("read", key, node)(outcome, node, "")
}

func (w *world) lack(number int) error {
	_, lack := w.Window(number)
	return lack
}

func (w *world) hint(lack error) string {
	require.Error(w.t, lack)
	return schema.ReasonOf(lack, schema.InternalError).Hint
}
