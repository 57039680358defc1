package verdict

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestARefusedCallCountsOnlyIfSomethingFailed(t *testing.T) {
	decide := func(outcome oracle.Record) schema.Result {
		s := passing()
		s.History[slices.IndexFunc(s.History, func(op oracle.Record) bool { return op.Type == oracle.Fail })].Type =
			outcome.Type
		s.Events = slices.Insert(s.Events, len(s.Events)-1, oracle.Event{Type: schema.EventCallRefused, Service: "n1"})
		return s.decide(t)
	}
	r := decide(oracle.Record{Type: oracle.Ok})
	assert.Equal(t, schema.Pass, r.Verdict)
	assert.True(t, slices.ContainsFunc(r.Notes, func(n schema.Note) bool { return n.Kind == "call-refused" }))
	r = decide(oracle.Record{Type: oracle.Fail})
	assert.Equal(t, []schema.Code{schema.HostLacksPrivilege}, codes(r.Reasons))
}
