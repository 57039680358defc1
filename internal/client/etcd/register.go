package etcd

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/register"
)

func (c *node) get(ctx context.Context, req workload.Request) (client.Reply, error) {
	got, err := c.api.Get(ctx, req.Key, c.read...)
	if err != nil || len(got.Kvs) == 0 {
		return client.Succeeded(client.Null), err
	}
	return client.Succeeded(client.Stored(string(got.Kvs[0].Value))), nil
}

func (c *node) put(ctx context.Context, req workload.Request) (client.Reply, error) {
	_, err := c.api.Put(ctx, req.Key, string(req.Value))
	return client.Succeeded(nil), err
}

func (c *node) swap(ctx context.Context, req workload.Request) (client.Reply, error) {
	old, replacement := register.OldAndNew(req.Value)
	got, err := c.api.Txn(ctx).
		If(clientv3.Compare(clientv3.Value(req.Key), "=", old)).
		Then(clientv3.OpPut(req.Key, replacement)).
		Commit()
	if err == nil && !got.Succeeded {
		return client.Refused(client.ErrMismatch), nil
	}
	return client.Succeeded(nil), err
}
