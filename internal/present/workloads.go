package present

import (
	"cmp"

	"github.com/thesis/thesis/internal/oracle/builtin"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Anomaly explains a class of violation.
type Anomaly = workload.Anomaly

// workloadOf finds the workload of an oracle, or of a model of thesis check. It is empty if there is none.
func workloadOf(name string) workload.Type {
	kind, _ := workloads.JudgedBy(cmp.Or(builtin.OracleOf(name), name))
	return kind
}

// Explain explains a class of an oracle or a model. It is empty for one that is not known.
func Explain(name, class string) Anomaly { return workloadOf(name).Anomalies[class] }

// Steps is Op with a phrase for each step of a transaction.
func Steps(name string, op oracle.Op) []string { return workloadOf(name).Steps(op) }

// Violations lists the classes of a finding of thesis check, whose witnesses have been confirmed.
func Violations(model string, f oracle.Finding) (all []schema.Finding) {
	var classes history.Violations
	classes.Add(&f)
	for _, a := range classes {
		bug := schema.Bug{Oracle: model, Class: a.Class}
		all = append(all, schema.Finding{Bug: bug, Message: a.Message, Witness: *a.Witness})
	}
	return all
}
