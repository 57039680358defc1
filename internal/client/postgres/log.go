package postgres

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

// An entry takes the offset after the last that is committed. Offsets from a sequence would commit out of
// order, and a reader would skip some.
const (
	sqlSend = "INSERT INTO thesis_log (k, n, v) SELECT $1, coalesce(max(n) + 1, 0), $2 FROM thesis_log WHERE k = $1 " +
		"ON CONFLICT (k, n) DO NOTHING RETURNING n"
	sqlPoll = "SELECT n, v FROM thesis_log WHERE k = $1 AND n >= $2 ORDER BY n LIMIT 100"
)

func (c *node) send(ctx context.Context, req workload.Request) (client.Reply, error) {
	rows, err := c.query(ctx, sqlSend, req.Key, string(req.Value))
	if len(rows) == 0 {
		return client.Refused(client.ErrConflict), err
	}
	return client.Succeeded(only(rows)), err
}

func (c *node) poll(ctx context.Context, req workload.Request) (client.Reply, error) {
	cells, err := c.query(ctx, sqlPoll, req.Key, string(req.Value))
	entries := []json.RawMessage{}
	for entry := range slices.Chunk(cells, 2) {
		entries = append(entries, client.StoredList(entry))
	}
	page, _ := json.Marshal(entries)
	return client.Succeeded(page), err
}
