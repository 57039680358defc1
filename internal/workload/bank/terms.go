package bank

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// terms are how a bank began. Total and Opening are nil where its history does not say.
type terms struct {
	Accounts map[string]bool
	// Sparse says that a map of balances may leave out the accounts that are empty.
	Sparse  bool
	Total   *int64
	Opening map[string]int64
}

// termsF names the operation, before all others, in which a translated history has its terms.
const termsF = "terms"

// termsOf returns the terms of a translated history, or else those of a world.
func (r rules) termsOf(all []oracle.Op) (t terms) {
	if len(all) > 0 && all[0].F == termsF {
		_ = json.Unmarshal(all[0].Value, &t)
		return t
	}
	t.Accounts = map[string]bool{}
	t.open(named(r.opening()))
	return t
}

func (t *terms) open(opening map[string]int64) {
	t.Opening, t.Total = opening, new(int64)
	for account, balance := range opening {
		t.Accounts[account] = true
		*t.Total += balance
	}
}

func (t *terms) openEach(balance int64) {
	opening := map[string]int64{}
	for account := range t.Accounts {
		opening[account] = balance
	}
	t.open(opening)
}

func (t terms) hasAccounts(amounts map[string]int64, asMap bool) bool {
	for account := range amounts {
		if !t.Accounts[account] {
			return false
		}
	}
	return len(amounts) == len(t.Accounts) || t.Sparse && asMap
}

// discover finds the terms of a history that was recorded elsewhere, as docs/workloads/bank.md says.
func (r rules) discover(ops []*history.Op) terms {
	t := terms{Accounts: map[string]bool{}, Total: r.Total}
	opens := func(op *history.Op) bool { return op.F == Open.F && op.Type != oracle.Fail }
	if at := slices.IndexFunc(ops, opens); at >= 0 {
		t.open(amountsOf(ops[at].Op))
		return t
	}
	at := slices.IndexFunc(ops, isAnswer)
	if at < 0 {
		return t
	}
	first := ops[at]
	shown, _ := balancesOf(first.Value)
	if r.Accounts == 0 && r.Balance > 0 && r.Total != nil {
		r.Accounts = *r.Total / r.Balance
	}
	for i := range r.Accounts {
		t.Accounts[strconv.FormatInt(i, 10)] = true
	}
	early := true
	t.Sparse = r.Accounts == 0
	for _, op := range ops {
		if op.F != Transfer.F {
			continue
		} else if e := entryOf(op.Value); !e.isIdle() {
			early = early && (op.Type == oracle.Fail || op.Invoke > first.Return)
			if t.Sparse && (op.Type == oracle.Ok || isMap(first.Value)) {
				t.Accounts[e.from], t.Accounts[e.to] = true, true
			}
		}
	}
	for account := range shown {
		if t.Sparse {
			t.Accounts[account] = true
		}
	}
	amounts, sum, whole := shown.money()
	if whole = whole && t.hasAccounts(amounts, isMap(first.Value)); t.Total == nil && whole {
		t.Total = &sum
	}
	switch {
	case r.Balance > 0:
		t.openEach(r.Balance)
	case t.Total == nil:
	case early && whole && sum == *t.Total:
		t.open(amounts)
	case r.Total == nil && !isMap(first.Value) && *t.Total == defaultBalance*int64(len(t.Accounts)):
		t.openEach(defaultBalance)
	}
	return t
}

func isAnswer(op *history.Op) bool { return op.F == Read.F && op.Type == oracle.Ok }
