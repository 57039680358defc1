package foreign

import (
	"encoding/json"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/pkg/oracle"
)

// Chart has the workload of an oracle draw a witness that has been confirmed. It is empty if the
// workload has no chart. It takes apart the keys of ops, as the oracle did.
func Chart(ops []*history.Op, name string, options json.RawMessage, witness oracle.Witness) workload.Chart {
	kind, _ := workloads.JudgedBy(name)
	if kind.Chart == nil {
		return workload.Chart{}
	}
	h := History{model: model{Foreign: kind.Foreign(options)}, ops: ops}
	if h.Keyed {
		_, _ = history.ByKey(ops)
	}
	cited, err := h.find(witness.Ops)
	if err != nil || len(cited) == 0 {
		return workload.Chart{}
	}
	all := h.translated(cited)
	return kind.Chart(options, among(all, cited), all)
}
