package etcd

import (
	"context"
	"strconv"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/lock"
)

// acquire creates the lock's key, and gives that revision as the token. Each try has a lease of its own, which is
// left to run out. etcd may lengthen a lease, and never shortens one.
func (c *node) acquire(ctx context.Context, req workload.Request) (client.Reply, error) {
	lease := clientv3.NoLease
	if seconds := client.WholeUnits(lock.LeaseOf(c.workloadOptions), time.Second); seconds > 0 {
		granted, err := c.api.Grant(ctx, seconds)
		if err != nil {
			return c.unwritten(ctx, err)
		}
		lease = granted.ID
	}
	take := clientv3.OpPut(req.Key, req.Owner, clientv3.WithLease(lease))
	got, err := c.api.Txn(ctx).If(absent(req.Key)).Then(take).Commit()
	if err != nil {
		return client.Reply{}, err
	} else if !got.Succeeded {
		return client.Refused(workload.Held), nil
	}
	return client.Succeeded(strconv.AppendInt(nil, got.Header.GetRevision(), 10)), nil
}

func (c *node) release(ctx context.Context, req workload.Request) (client.Reply, error) {
	_, err := c.api.Txn(ctx).
		If(clientv3.Compare(clientv3.Value(req.Key), "=", req.Owner)).
		Then(clientv3.OpDelete(req.Key)).
		Commit()
	return client.Succeeded(nil), err
}
