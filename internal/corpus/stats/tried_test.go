package stats

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

func TestAFaultWasTriedIfItWasProvenInAWorldThatWasJudged(t *testing.T) {
	var faults []schema.RealizedFault
	require.NoError(t, json.Unmarshal([]byte(`[{"kind": "proc.kill", "proof": {"n": 1}}, {"kind": "net.loss"}]`), &faults))
	var results []schema.Result
	for _, v := range []schema.Verdict{schema.Pass, schema.Fail, schema.Inconclusive} {
		results = append(results, schema.Result{Outcome: schema.Outcome{Verdict: v}, Faults: faults})
	}
	require.Equal(t, map[string]int{"proc.kill": 2}, Tried(results))
}
