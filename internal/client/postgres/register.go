package postgres

import (
	"context"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/register"
)

const (
	sqlRead  = "SELECT v FROM thesis_register WHERE k = $1"
	sqlWrite = "INSERT INTO thesis_register (k, v) VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET v = excluded.v"
	sqlCAS   = "UPDATE thesis_register SET v = $3 WHERE k = $1 AND v = $2 RETURNING v"
)

func (c *node) swap(ctx context.Context, req workload.Request) (client.Reply, error) {
	old, replacement := register.OldAndNew(req.Value)
	rows, err := c.query(ctx, sqlCAS, req.Key, old, replacement)
	if len(rows) == 0 {
		return client.Refused(client.ErrMismatch), err
	}
	return client.Succeeded(nil), err
}
