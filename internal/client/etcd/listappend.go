package etcd

import (
	"context"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/listappend"
)

// transact reads every key at one revision, and writes only if none has changed since.
func (c *node) transact(ctx context.Context, req workload.Request) (client.Reply, error) {
	steps := listappend.StepsOf(req.Value)
	gets := make([]clientv3.Op, len(steps))
	for i, step := range steps {
		gets[i] = clientv3.OpGet(step.Key, c.read...)
	}
	got, err := c.api.Txn(ctx).Then(gets...).Commit()
	if err != nil {
		return c.unwritten(ctx, err)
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
