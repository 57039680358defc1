package etcd

import (
	"context"
	"strconv"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

const idsKey = "thesis_ids"

// generate returns the revision of a write, which no other write has.
func (c *node) generate(ctx context.Context, _ workload.Request) (client.Reply, error) {
	got, err := c.api.Put(ctx, idsKey, "")
	if err != nil {
		return client.Reply{}, err
	}
	return client.Succeeded(strconv.AppendInt(nil, got.Header.GetRevision(), 10)), nil
}
