package bank

import (
	"fmt"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

func describe(op oracle.Op) []string {
	if op.F != Transfer.F {
		return nil
	}
	e := entryOf(op.Value)
	if e.from == "" || e.to == "" {
		return []string{workload.Phrase(op)}
	}
	return []string{fmt.Sprintf("transfer of %d from account %s to account %s", e.amount, e.from, e.to)}
}

var anomalies = map[string]workload.Anomaly{
	"wrong-total": {
		Meaning: "Money was made or lost, or a client saw a transfer that was half done.",
		F:       Read.F, Blame: "the total is wrong",
	},
	"negative-balance": {
		Meaning: "The system paid more out of an account than it held.",
		F:       Read.F, Blame: "an account is overdrawn",
	},
	"wrong-accounts": {
		Meaning: "A client saw no balance for one of the accounts, or saw an account that nobody had opened.",
		F:       Read.F, Blame: "the accounts are wrong",
	},
	"wrong-balances": {
		Meaning: "The total is right, but a transfer was lost, applied twice, or applied though it was refused.",
		F:       Read.F, Blame: "the balances are wrong",
	},
}
