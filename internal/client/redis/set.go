package redis

import (
	"context"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

func add(ctx context.Context, conn session, req workload.Request) (client.Reply, bool, error) {
	return client.Succeeded(nil), true, conn.SAdd(ctx, req.Key, string(req.Value)).Err()
}

func members(ctx context.Context, conn session, req workload.Request) (client.Reply, bool, error) {
	all, err := conn.SMembers(ctx, req.Key).Result()
	return client.Succeeded(client.StoredList(all)), false, err
}
