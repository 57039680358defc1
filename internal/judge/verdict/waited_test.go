package verdict

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func afterWaiting(lacking, within int64) *sample {
	s := passing()
	s.Events = append(s.Events, oracle.Event{Type: oracle.EventWaited, Index: 10, Figures: figures{
		"duration": 3e9, "lacking": lacking, "limit": 2e9, "within": within,
	}})
	return s
}

func TestAPassSaysHowLongWorkTookToShow(t *testing.T) {
	for within, want := range map[int64]string{0: "the load ended.", 4e9: "within is 4s.", 1e9: "too slow to tell"} {
		r := afterWaiting(0, within).decide(t)
		require.Equal(t, schema.Pass, r.Verdict)
		var told []schema.Note
		for _, note := range r.Notes {
			if note.Kind == "waited" {
				told = append(told, note)
			}
		}
		require.Len(t, told, 1)
		assert.Contains(t, told[0].Text, want)
		assert.Equal(t, within == 1e9, told[0].Warning)
	}
}

func TestALossNamesWithinAndOnlyABrokenPromiseIsExcusedByTheHost(t *testing.T) {
	for within, c := range map[int64]struct {
		message    string
		onFullDisk schema.Verdict
	}{0: {"set workload.within", schema.Fail}, 2e9: {"the 2s that workload.within allows", schema.Inconclusive}} {
		s := afterWaiting(1, within)
		s.results[0].Violations = []schema.Finding{
			{Bug: schema.Bug{Oracle: "set"}, Witness: oracle.Witness{Ops: []oracle.Op{{Final: true}}}},
		}
		r := s.decide(t)
		require.Equal(t, schema.Fail, r.Verdict)
		assert.Contains(t, r.Violations[0].Message, c.message)
		problem(schema.HostDiskFull)(s)
		assert.Equal(t, c.onFullDisk, s.decide(t).Verdict)
	}
}

func TestALossDoesNotSuggestWithinToAWorkloadThatLacksIt(t *testing.T) {
	s := afterWaiting(1, 0)
	s.results[0].Violations = []schema.Finding{
		{Bug: schema.Bug{Oracle: "bank"}, Witness: oracle.Witness{Ops: []oracle.Op{{Final: true}}}},
	}
	message := s.decide(t).Violations[0].Message
	assert.Contains(t, message, "The final reads waited")
	assert.NotContains(t, message, "within")
}

func TestReadsThatWaitAfterTheLoadMeetNoFloorOfIt(t *testing.T) {
	s := passing()
	s.History[1].Type = oracle.Fail
	s.History = append(s.History,
		oracle.Record{Index: 10, Type: oracle.Invoke, F: "read", Key: "k"},
		oracle.Record{Index: 11, Type: oracle.Ok, F: "read", Key: "k"})
	r := s.decide(t)
	require.NotEmpty(t, r.Reasons)
	assert.Equal(t, schema.FloorOps, r.Reasons[0].Code)
}
