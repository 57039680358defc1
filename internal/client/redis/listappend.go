package redis

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/listappend"
)

// discarded is the error with which Redis refused to queue a step, and for which it then ran none.
type discarded struct{ error }

func (d discarded) Error() string { return d.error.Error() + " (so EXECABORT)" }

func (d discarded) Unwrap() error { return d.error }

func transact(ctx context.Context, conn session, req workload.Request) (client.Reply, bool, error) {
	steps := listappend.StepsOf(req.Value)
	multi, lists := conn.TxPipeline(), map[int]*redis.StringSliceCmd{}
	for i, step := range steps {
		if step.Appends() {
			multi.RPush(ctx, step.Key, string(step.Value))
		} else {
			lists[i] = multi.LRange(ctx, step.Key, 0, -1)
		}
	}
	queued, err := multi.Exec(ctx)
	if redis.IsExecAbortError(err) {
		// The steps that Redis did queue are given the EXECABORT too.
		at := slices.IndexFunc(queued, func(c redis.Cmder) bool { return !redis.IsExecAbortError(c.Err()) })
		if at >= 0 && queued[at].Err() != nil {
			err = discarded{queued[at].Err()}
		}
	}
	for i, list := range lists {
		steps[i].Value = client.StoredList(list.Val())
	}
	return client.Succeeded(listappend.EncodeSteps(steps)), len(lists) < len(steps), err
}
