package floor_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/judge/floor"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestOnlyFaultsThatCanStopNodesMakeAttemptsEnough(t *testing.T) {
	type faults = map[string][]string
	all := []string{"a", "b", "c"}
	for _, c := range []struct {
		faults faults
		enough bool
	}{
		{faults{"net.latency(all, delay=10ms)": all}, false},
		{faults{"net.latency(all, delay=10ms)": all, "proc.kill(a)": {"a"}}, false},
		{faults{"net.latency(all, delay=10ms)": all, "proc.kill(majority)": {"a", "b"}}, true},
		{faults{"net.latency(all, delay=1s)": all}, true},
		{faults{"net.loss(b, rate=100%)": {"b"}, "proc.kill(a)": {"a"}}, true},
	} {
		tracker, err := floor.New(schema.World{
			Nodes:    []schema.Node{{Name: "a"}, {Name: "b"}, {Name: "c"}},
			Workload: schema.Workload{Type: "register", Timeout: 500 * time.Millisecond},
			Require:  schema.Require{WindowWrites: 1},
		})
		require.NoError(t, err)
		number := 0
		for text, services := range c.faults {
			number++
			tracker.Event(oracle.Event{Type: oracle.EventFault, Fault: number, Message: text + "@1s..2s", Services: services})
		}
		tracker.Record(oracle.Record{Type: oracle.Invoke, F: "write", Key: "k", Value: []byte("1"), Node: "c"})
		for ; number > 0; number-- {
			_, lack := tracker.Window(number)
			assert.Equal(t, c.enough, lack == nil, "%v", c.faults)
		}
	}
}
