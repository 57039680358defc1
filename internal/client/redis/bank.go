package redis

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/bank"
)

// bankKey is a hash from each account to its balance. As one key, it lies in one slot of a cluster.
const bankKey = "thesis_bank"

const (
	openScript = `for i, balance in ipairs(ARGV) do redis.call('HSETNX', KEYS[1], i - 1, balance) end return 1`
	// transferScript takes from, to, the amount, and whether it may overdraw. A lost account counts as empty.
	transferScript = `
if ARGV[4] == '0' and tonumber(redis.call('HGET', KEYS[1], ARGV[1]) or 0) < tonumber(ARGV[3]) then return 0 end
redis.call('HINCRBY', KEYS[1], ARGV[1], 0 - ARGV[3])
redis.call('HINCRBY', KEYS[1], ARGV[2], ARGV[3])
return 1`
)

func openAccounts(ctx context.Context, conn session, req workload.Request) (client.Reply, bool, error) {
	var first []int64
	_ = json.Unmarshal(req.Value, &first)
	args := make([]any, len(first))
	for i, balance := range first {
		args[i] = balance
	}
	return client.Succeeded(nil), true, conn.Eval(ctx, openScript, []string{bankKey}, args...).Err()
}

func balances(ctx context.Context, conn session, _ workload.Request) (client.Reply, bool, error) {
	byAccount, err := conn.HGetAll(ctx, bankKey).Result()
	byNumber := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
	var all []string
	for _, account := range slices.SortedFunc(maps.Keys(byAccount), byNumber) {
		all = append(all, byAccount[account])
	}
	return client.Succeeded(client.StoredList(all)), false, err
}

func transfer(ctx context.Context, conn session, req workload.Request) (client.Reply, bool, error) {
	move, overdraws := bank.MoveOf(req.Value), bank.AllowsNegative(conn.workloadOptions)
	moved, err := conn.Eval(ctx, transferScript, []string{bankKey}, move.From, move.To, move.Amount, overdraws).Bool()
	if !moved {
		return client.Refused(workload.Insufficient), false, err
	}
	return client.Succeeded(nil), true, err
}
