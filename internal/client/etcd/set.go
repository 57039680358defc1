package etcd

import (
	"context"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

func (c *node) add(ctx context.Context, req workload.Request) (client.Reply, error) {
	req.Key += "/" + string(req.Value)
	return c.put(ctx, req)
}

func (c *node) members(ctx context.Context, req workload.Request) (client.Reply, error) {
	return c.valuesUnder(ctx, req.Key+"/")
}
