package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/bank"
)

// The values of the option transfer.
const (
	readThenWrite = "read-then-write"
	atomically    = "atomic"
)

const (
	sqlOpen         = "INSERT INTO thesis_bank (id, balance) VALUES ($1, $2) ON CONFLICT (id) DO NOTHING"
	sqlBalances     = "SELECT balance FROM thesis_bank ORDER BY id"
	sqlBalance      = "SELECT balance FROM thesis_bank WHERE id = $1"
	sqlSetBalance   = "UPDATE thesis_bank SET balance = $2 WHERE id = $1 RETURNING balance"
	sqlAddToBalance = "UPDATE thesis_bank SET balance = balance + $2 WHERE id = $1 RETURNING balance"
)

func (c *node) openAccounts(ctx context.Context, req workload.Request) (client.Reply, error) {
	var balances []json.Number
	err := json.Unmarshal(req.Value, &balances)
	for i := 0; i < len(balances) && err == nil; i++ {
		_, err = c.query(ctx, sqlOpen, strconv.Itoa(i), balances[i].String())
	}
	return client.Succeeded(nil), err
}

func (c *node) balances(ctx context.Context, _ workload.Request) (client.Reply, error) {
	rows, err := c.query(ctx, sqlBalances)
	return client.Succeeded(client.StoredList(rows)), err
}

// transfer changes the lower account first, so that no two transfers deadlock.
func (c *node) transfer(ctx context.Context, req workload.Request) (client.Reply, error) {
	move := bank.MoveOf(req.Value)
	changes := []struct{ account, by int64 }{{move.From, -move.Amount}, {move.To, move.Amount}}
	if move.To < move.From {
		slices.Reverse(changes)
	}
	for _, change := range changes {
		balance, err := c.changeBalance(ctx, change.account, change.by)
		if err != nil {
			return client.Reply{}, err
		} else if change.by < 0 && balance < 0 && !bank.AllowsNegative(c.workloadOptions) {
			return client.Reply{}, errors.New(workload.Insufficient)
		}
	}
	return client.Succeeded(nil), nil
}

// changeBalance returns the new balance.
func (c *node) changeBalance(ctx context.Context, account, by int64) (int64, error) {
	if c.Transfer == atomically {
		return c.queryBalance(ctx, sqlAddToBalance, fmt.Sprint(account), fmt.Sprint(by))
	}
	balance, err := c.queryBalance(ctx, sqlBalance, fmt.Sprint(account))
	if err != nil {
		return 0, err
	}
	return c.queryBalance(ctx, sqlSetBalance, fmt.Sprint(account), fmt.Sprint(balance+by))
}

// queryBalance runs a statement whose first argument is an account, and which returns its balance.
func (c *node) queryBalance(ctx context.Context, sql string, args ...string) (int64, error) {
	rows, err := c.query(ctx, sql, args...)
	if err != nil {
		return 0, err
	} else if len(rows) != 1 {
		return 0, fmt.Errorf("account %s has %d rows", args[0], len(rows))
	}
	return strconv.ParseInt(rows[0], 10, 64)
}
