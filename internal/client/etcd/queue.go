package etcd

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

// dequeue deletes the oldest key under the queue's prefix, unless another client does so first.
func (c *node) dequeue(ctx context.Context, req workload.Request) (client.Reply, error) {
	oldest, err := c.api.Get(ctx, req.Key+"/", append(clientv3.WithFirstCreate(), c.read...)...)
	if err != nil {
		return c.unwritten(ctx, err)
	} else if len(oldest.Kvs) == 0 {
		return client.Succeeded(client.Null), nil
	}
	head := oldest.Kvs[0]
	got, err := c.api.Txn(ctx).
		If(clientv3.Compare(clientv3.ModRevision(string(head.Key)), "=", head.ModRevision)).
		Then(clientv3.OpDelete(string(head.Key))).
		Commit()
	if err == nil && !got.Succeeded {
		return client.Refused(client.ErrConflict), nil
	}
	return client.Succeeded(client.Stored(string(head.Value))), err
}
