package redis

import (
	"context"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

func enqueue(ctx context.Context, conn session, req workload.Request) (client.Reply, bool, error) {
	return client.Succeeded(nil), true, conn.LPush(ctx, req.Key, string(req.Value)).Err()
}

func dequeue(ctx context.Context, conn session, req workload.Request) (client.Reply, bool, error) {
	popped := conn.RPop(ctx, req.Key)
	reply, err := valueOr(popped, "null")
	return reply, popped.Err() == nil, err
}
