package released

import (
	"fmt"
	"testing"

	"github.com/thesis/thesis/pkg/schema"
)

func TestEveryExitAndReasonCodeRemains(t *testing.T) {
	today := facts{}
	for _, v := range []schema.Verdict{
		schema.Pass, schema.Fail, schema.Inconclusive, schema.BudgetExhausted, schema.OracleDrift, schema.ConfigError,
	} {
		today.add(v.String(), fmt.Sprint("exit=", v.ExitCode()))
	}
	for _, info := range schema.Codes() {
		today.add(string(info.Code), fmt.Sprint("exit=", info.Verdict.ExitCode()))
	}
	eachRelease(t, func(t *testing.T, r release) { r.holds(t, "codes.tsv", today) })
}
