package etcd

import (
	"context"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/listappend"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/internal/workload/set"
)

var handlers = map[workload.Operation]func(*node, context.Context, workload.Request) (client.Reply, error){
	register.Read:  (*node).get,
	register.Write: (*node).put,
	register.CAS:   (*node).swap,
	set.Add:        (*node).add,
	set.Read:       (*node).members,
	listappend.Txn: (*node).transact,
}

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

func (c *node) add(ctx context.Context, req workload.Request) (client.Reply, error) {
	req.Key += "/" + string(req.Value)
	return c.put(ctx, req)
}

func (c *node) members(ctx context.Context, req workload.Request) (client.Reply, error) {
	got, err := c.api.Get(ctx, req.Key+"/", append(c.read, clientv3.WithPrefix())...)
	if err != nil {
		return client.Reply{}, err
	}
	members := make([]string, len(got.Kvs))
	for i, kv := range got.Kvs {
		members[i] = string(kv.Value)
	}
	return client.Succeeded(client.StoredList(members)), nil
}

// transact reads every key at one revision, and writes only if none has changed since.
func (c *node) transact(ctx context.Context, req workload.Request) (client.Reply, error) {
	steps := listappend.StepsOf(req.Value)
	gets := make([]clientv3.Op, len(steps))
	for i, step := range steps {
		gets[i] = clientv3.OpGet(step.Key, c.read...)
	}
	got, err := c.api.Txn(ctx).Then(gets...).Commit()
	if err != nil {
		c.notice(err)
		return client.Unsent(ctx, err), nil
	} else if len(got.Responses) != len(steps) {
		return client.Malformed("%d answers came for %d reads", len(got.Responses), len(steps)), nil
	}
	lists, changed := map[string][]string{}, map[string]bool{}
	var unchanged []clientv3.Cmp
	for i, step := range steps {
		var revision int64
		for _, kv := range got.Responses[i].GetResponseRange().GetKvs() {
			lists[step.Key], revision = strings.Split(string(kv.Value), ","), kv.ModRevision
		}
		unchanged = append(unchanged, clientv3.Compare(clientv3.ModRevision(step.Key), "=", revision))
	}
	for i, step := range steps {
		if step.Appends() {
			lists[step.Key], changed[step.Key] = append(lists[step.Key], string(step.Value)), true
		} else {
			steps[i].Value = client.StoredList(lists[step.Key])
		}
	}
	var puts []clientv3.Op
	for key := range changed {
		puts = append(puts, clientv3.OpPut(key, strings.Join(lists[key], ",")))
	}
	if len(puts) > 0 {
		if got, err = c.api.Txn(ctx).If(unchanged...).Then(puts...).Commit(); err == nil && !got.Succeeded {
			return client.Refused(client.ErrConflict), nil
		}
	}
	return client.Succeeded(listappend.EncodeSteps(steps)), err
}
