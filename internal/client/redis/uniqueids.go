package redis

import (
	"context"
	"strconv"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

const idsKey = "thesis_ids"

func generate(ctx context.Context, conn session, _ workload.Request) (client.Reply, bool, error) {
	id, err := conn.Incr(ctx, idsKey).Result()
	return client.Succeeded(strconv.AppendInt(nil, id, 10)), true, err
}
