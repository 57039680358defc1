package verdict

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func withOwnOracle(least, checked int64, message string) *sample {
	tr := passing()
	own := schema.Oracle{Name: "mine", Command: []string{"./mine"}, MinChecked: least}
	run := schema.OracleRun{Name: "mine", Status: oracle.OK, Checked: checked, Message: message}
	tr.World.Oracles, tr.results = append(tr.World.Oracles, own), append(tr.results, OracleResult{OracleRun: run})
	return tr
}

func notesOfOracles(r schema.Result) []schema.Note {
	return slices.DeleteFunc(r.Notes, func(n schema.Note) bool { return n.Oracle == "" })
}

func TestAPassWarnsOfAnOracleThatCheckedNothing(t *testing.T) {
	r := withOwnOracle(0, 0, " \n").decide(t)
	assert.Equal(t, schema.Pass, r.Verdict)
	notes := notesOfOracles(r)
	require.Len(t, notes, 1)
	assert.True(t, notes[0].Warning)
	assert.Equal(t, "mine", notes[0].Oracle)
	assert.Contains(t, notes[0].Text, "min_checked")
	assert.Empty(t, notesOfOracles(withOwnOracle(0, 1, "").decide(t)))
}

func TestAPassShowsWhatAnOracleOfTheProjectSaid(t *testing.T) {
	tr, twice := withOwnOracle(0, 3, "100%s sure"), oracle.Note{Kind: "twice", Count: 2, Text: "%d twice"}
	tr.results[0].Message, tr.results[0].Tolerated = "built in", []oracle.Note{twice}
	assert.Equal(t, []schema.Note{
		{Note: twice, Oracle: "kv"}, {Note: oracle.Note{Kind: "message", Text: "100%s sure"}, Oracle: "mine"},
	}, notesOfOracles(tr.decide(t)))
}

func TestAnOKBelowMinCheckedIsNoPass(t *testing.T) {
	assert.Equal(t, schema.Pass, withOwnOracle(3, 3, "").decide(t).Verdict)
	builtIn := passing()
	builtIn.World.Oracles[0].MinChecked = 1
	for _, tr := range []*sample{withOwnOracle(3, 2, ""), withOwnOracle(1, 0, ""), builtIn} {
		r := tr.decide(t)
		require.Equal(t, schema.Inconclusive, r.Verdict)
		assert.Equal(t, schema.OracleCheckedTooLittle, r.Reasons[0].Code)
	}
	tr := withOwnOracle(3, 0, "")
	tr.results[3].Status, tr.results[3].Violations = oracle.Violation, violation
	assert.Equal(t, schema.Fail, tr.decide(t).Verdict, "one wrong thing is enough")
}

func TestAnOperationThatNeverEndedIsCountedAsUnknown(t *testing.T) {
	tr := passing()
	tr.History = tr.History[:9]
	assert.Equal(t, schema.OpCounts{Ok: 3, Fail: 1, Info: 1}, tr.decide(t).Ops)
}
