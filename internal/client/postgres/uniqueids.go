package postgres

import (
	"context"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

// sqlGenerate stores the id. A bare nextval mostly writes no WAL, so its COMMIT would not wait for the record
// with which another session reserved the value, and a crash could give it out again.
const sqlGenerate = "INSERT INTO thesis_ids DEFAULT VALUES RETURNING id"

func (c *node) generate(ctx context.Context, _ workload.Request) (client.Reply, error) {
	rows, err := c.query(ctx, sqlGenerate)
	if err == nil && len(rows) != 1 {
		return client.Malformed("an INSERT of one id returned %d", len(rows)), nil
	}
	return client.Succeeded(only(rows)), err
}
