package verdict

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestAHistoryPassesOnlyIfExaminedAndFailsOnlyWithAWitness(t *testing.T) {
	for _, c := range []struct {
		finding oracle.Finding
		want    schema.Verdict
		code    schema.Code
	}{
		{oracle.Finding{Status: oracle.OK, Checked: 1}, schema.Pass, ""},
		{oracle.Finding{Status: oracle.Violation, Witness: &violation[0].Witness}, schema.Fail, ""},
		{oracle.Finding{Status: oracle.OK}, schema.Inconclusive, schema.OracleUnknown},
		{oracle.Finding{Checked: 1}, schema.Inconclusive, schema.OracleUnknown},
		{oracle.Finding{Status: oracle.Limit, Checked: 1}, schema.Inconclusive, schema.OracleLimit},
		{oracle.Finding{Status: oracle.Violation}, schema.Inconclusive, schema.OracleBadWitness},
		{oracle.Finding{Status: oracle.Violation, Witness: &oracle.Witness{}}, schema.Inconclusive, schema.OracleBadWitness},
	} {
		got, reasons := History(c.finding, nil)
		assert.Equal(t, c.want, got, c.finding)
		if assert.Equal(t, c.code != "", len(reasons) == 1, c.finding) && c.code != "" {
			assert.Equal(t, c.code, reasons[0].Code)
		}
	}
}
