package postgres

import (
	"context"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

const (
	sqlAdd     = "INSERT INTO thesis_set (k, v) VALUES ($1, $2)"
	sqlMembers = "SELECT v FROM thesis_set WHERE k = $1"
)

func (c *node) members(ctx context.Context, req workload.Request) (client.Reply, error) {
	rows, err := c.query(ctx, sqlMembers, req.Key)
	return client.Succeeded(client.StoredList(rows)), err
}
