package verdict

import (
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// History decides a history that is no world's. flaw is a schema.Reason, if the runner's own
// checks found one. It PASSes only if the oracle examined something, and FAILs only with a witness.
func History(f oracle.Finding, flaw error) (schema.Verdict, []schema.Reason) {
	switch {
	case flaw != nil:
		return schema.Inconclusive, []schema.Reason{schema.ReasonOf(flaw, schema.OracleUnknown)}
	case f.Status == oracle.OK && f.Checked > 0:
		return schema.Pass, nil
	case f.Status == oracle.Violation && f.Witness != nil && len(f.Witness.Ops) > 0:
		return schema.Fail, nil
	}
	return schema.Inconclusive, []schema.Reason{whyUndecided(f)}
}

func whyUndecided(f oracle.Finding) schema.Reason {
	switch f.Status {
	case oracle.Limit:
		return schema.OracleLimit.Reason("%s", f.Message).
			Try("raise --max-steps or --max-memory, or record unique values, which need no search")
	case oracle.Violation:
		return schema.OracleBadWitness.Reason("the oracle named a violation, and gave no witness")
	case oracle.OK:
		return schema.OracleUnknown.Reason("the oracle said ok, and had examined nothing")
	default:
		return schema.OracleUnknown.Reason("%s", f.Message).Try("record a history that observes more")
	}
}
