package etcd

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

func (c *node) increase(ctx context.Context, req workload.Request) (client.Reply, error) {
	return c.update(ctx, func(counts map[string]int64) error {
		by, err := strconv.ParseInt(string(req.Value), 10, 64)
		counts[req.Key] += by
		return err
	}, req.Key)
}

func (c *node) count(ctx context.Context, req workload.Request) (client.Reply, error) {
	reply, err := c.get(ctx, req)
	if string(reply.Value) == "null" {
		reply.Value = json.RawMessage("0")
	}
	return reply, err
}
