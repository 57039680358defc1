package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/lock"
)

// A lock is a row, since an advisory lock ends with its connection and the holder is not told.
// With a lease of 0, expires is NULL, which no time is after.
const (
	sqlAcquire = "INSERT INTO thesis_lock AS t (k, holder, token, expires) " +
		"VALUES ($1, $2, 1, now() + nullif($3::bigint, 0) * interval '1 millisecond') " +
		"ON CONFLICT (k) DO UPDATE SET holder = excluded.holder, token = t.token + 1, expires = excluded.expires " +
		"WHERE t.holder IS NULL OR t.expires < now() RETURNING token"
	sqlRelease = "UPDATE thesis_lock SET holder = NULL WHERE k = $1 AND holder = $2"
)

func (c *node) acquire(ctx context.Context, req workload.Request) (client.Reply, error) {
	lease := client.WholeUnits(lock.LeaseOf(c.workloadOptions), time.Millisecond)
	rows, err := c.query(ctx, sqlAcquire, req.Key, req.Owner, fmt.Sprint(lease))
	if len(rows) == 0 {
		return client.Refused(workload.Held), err
	}
	return client.Succeeded(only(rows)), err
}

func (c *node) release(ctx context.Context, req workload.Request) (client.Reply, error) {
	_, err := c.query(ctx, sqlRelease, req.Key, req.Owner)
	return client.Succeeded(nil), err
}
