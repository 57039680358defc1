package redis

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

const (
	// idPrefix fixes the first half of each entry's id, so that the second half, which Redis counts up, is the
	// offset. Ids from the clock have no bound on either half, and so would not all fit in an integer.
	idPrefix   = "0-"
	entryField = "v"
	pageSize   = 100
)

func send(ctx context.Context, conn session, req workload.Request) (client.Reply, bool, error) {
	entry := redis.XAddArgs{Stream: req.Key, ID: idPrefix + "*", Values: []string{entryField, string(req.Value)}}
	id, err := conn.XAdd(ctx, &entry).Result()
	return client.Succeeded(client.Stored(strings.TrimPrefix(id, idPrefix))), true, err
}

func poll(ctx context.Context, conn session, req workload.Request) (client.Reply, bool, error) {
	found, err := conn.XRangeN(ctx, req.Key, idPrefix+string(req.Value), "+", pageSize).Result()
	entries := make([]json.RawMessage, len(found))
	for i, entry := range found {
		offset, value := strings.TrimPrefix(entry.ID, idPrefix), fmt.Sprint(entry.Values[entryField])
		entries[i] = client.StoredList([]string{offset, value})
	}
	page, _ := json.Marshal(entries)
	return client.Succeeded(page), false, err
}
