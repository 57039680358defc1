package redis

import (
	"context"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

func increase(ctx context.Context, conn session, req workload.Request) (client.Reply, bool, error) {
	_, err := conn.Do(ctx, "INCRBY", req.Key, string(req.Value)).Int64()
	return client.Succeeded(nil), true, err
}

func count(ctx context.Context, conn session, req workload.Request) (client.Reply, bool, error) {
	reply, err := valueOr(conn.Get(ctx, req.Key), "0")
	return reply, false, err
}
