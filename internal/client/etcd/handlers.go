package etcd

import (
	"context"
	"fmt"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/bank"
	"github.com/thesis/thesis/internal/workload/counter"
	"github.com/thesis/thesis/internal/workload/listappend"
	"github.com/thesis/thesis/internal/workload/lock"
	"github.com/thesis/thesis/internal/workload/queue"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/internal/workload/set"
	"github.com/thesis/thesis/internal/workload/uniqueids"
)

// The error of a handler leaves the outcome of a write unknown.
var handlers = map[workload.Operation]func(*node, context.Context, workload.Request) (client.Reply, error){
	bank.Open:          (*node).openAccounts,
	bank.Read:          (*node).balances,
	bank.Transfer:      (*node).transfer,
	counter.Add:        (*node).increase,
	counter.Read:       (*node).count,
	listappend.Txn:     (*node).transact,
	lock.Acquire:       (*node).acquire,
	lock.Release:       (*node).release,
	queue.Dequeue:      (*node).dequeue,
	queue.Enqueue:      (*node).add,
	register.CAS:       (*node).swap,
	register.Read:      (*node).get,
	register.Write:     (*node).put,
	set.Add:            (*node).add,
	set.Read:           (*node).members,
	uniqueids.Generate: (*node).generate,
}

// unwritten ends a handler that met an error before it sent its write.
func (c *node) unwritten(ctx context.Context, err error) (client.Reply, error) {
	c.notice(err)
	return client.Unsent(ctx, err), nil
}

// valuesUnder reads the values of the keys with a prefix, in the order of those keys.
func (c *node) valuesUnder(ctx context.Context, prefix string) (client.Reply, error) {
	got, err := c.api.Get(ctx, prefix, append(c.read, clientv3.WithPrefix())...)
	if err != nil {
		return client.Reply{}, err
	}
	values := make([]string, len(got.Kvs))
	for i, kv := range got.Kvs {
		values[i] = string(kv.Value)
	}
	return client.Succeeded(client.StoredList(values)), nil
}

// update reads the integers at some keys, with 0 for none, and lets change alter them or decline. It writes them
// back only if no key has changed since.
func (c *node) update(ctx context.Context, change func(map[string]int64) error, keys ...string) (client.Reply, error) {
	gets := make([]clientv3.Op, len(keys))
	for i, key := range keys {
		gets[i] = clientv3.OpGet(key, c.read...)
	}
	got, err := c.api.Txn(ctx).Then(gets...).Commit()
	if err != nil {
		return c.unwritten(ctx, err)
	} else if len(got.Responses) != len(keys) {
		return client.Malformed("%d answers came for %d reads", len(got.Responses), len(keys)), nil
	}
	values := map[string]int64{}
	var unchanged []clientv3.Cmp
	for i, key := range keys {
		var revision int64
		for _, kv := range got.Responses[i].GetResponseRange().GetKvs() {
			if values[key], err = strconv.ParseInt(string(kv.Value), 10, 64); err != nil {
				return client.Malformed("%s holds %.100q, which no client wrote", key, kv.Value), nil
			}
			revision = kv.ModRevision
		}
		unchanged = append(unchanged, clientv3.Compare(clientv3.ModRevision(key), "=", revision))
	}
	if declined := change(values); declined != nil {
		return client.Refused(declined), nil
	}
	var puts []clientv3.Op
	for key, value := range values {
		puts = append(puts, clientv3.OpPut(key, fmt.Sprint(value)))
	}
	if got, err = c.api.Txn(ctx).If(unchanged...).Then(puts...).Commit(); err == nil && !got.Succeeded {
		return client.Refused(client.ErrConflict), nil
	}
	return client.Succeeded(nil), err
}

// absent is true of a key that does not exist.
func absent(key string) clientv3.Cmp { return clientv3.Compare(clientv3.CreateRevision(key), "=", 0) }
