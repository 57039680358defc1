package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/bank"
)

const (
	bankPrefix = "thesis_bank/"
	// maxTxnOps is how many steps etcd allows a transaction by default.
	maxTxnOps = 128
)

// accountKey sorts as the account's number does.
func accountKey(account int64) string { return fmt.Sprintf("%s%09d", bankPrefix, account) }

func (c *node) openAccounts(ctx context.Context, req workload.Request) (client.Reply, error) {
	var first []int64
	_ = json.Unmarshal(req.Value, &first)
	puts := make([]clientv3.Op, len(first))
	for i, balance := range first {
		puts[i] = clientv3.OpPut(accountKey(int64(i)), fmt.Sprint(balance))
	}
	for some := range slices.Chunk(puts, maxTxnOps) {
		if _, err := c.api.Txn(ctx).If(absent(string(some[0].KeyBytes()))).Then(some...).Commit(); err != nil {
			return client.Reply{}, err
		}
	}
	return client.Succeeded(nil), nil
}

func (c *node) balances(ctx context.Context, _ workload.Request) (client.Reply, error) {
	return c.valuesUnder(ctx, bankPrefix)
}

func (c *node) transfer(ctx context.Context, req workload.Request) (client.Reply, error) {
	move := bank.MoveOf(req.Value)
	from, to := accountKey(move.From), accountKey(move.To)
	return c.update(ctx, func(balances map[string]int64) error {
		if balances[from] < move.Amount && !bank.AllowsNegative(c.workloadOptions) {
			return errors.New(workload.Insufficient)
		}
		balances[from] -= move.Amount
		balances[to] += move.Amount
		return nil
	}, from, to)
}
