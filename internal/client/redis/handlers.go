package redis

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/listappend"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/internal/workload/set"
)

// handlers also say whether they wrote, and so have replicas to wait for.
var handlers = map[workload.Operation]func(context.Context, *redis.Conn, workload.Request) (_ client.Reply, wrote bool, _ error){
	register.Read:  get,
	register.Write: put,
	register.CAS:   swap,
	set.Add:        add,
	set.Read:       members,
	listappend.Txn: transact,
}

const casScript = `if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end redis.call('SET', KEYS[1], ARGV[2]) return 1`

func get(ctx context.Context, conn *redis.Conn, req workload.Request) (client.Reply, bool, error) {
	value, err := conn.Get(ctx, req.Key).Result()
	if errors.Is(err, redis.Nil) {
		return client.Succeeded(client.Null), false, nil
	}
	return client.Succeeded(client.Stored(value)), false, err
}

func put(ctx context.Context, conn *redis.Conn, req workload.Request) (client.Reply, bool, error) {
	status, err := conn.Set(ctx, req.Key, string(req.Value), 0).Result()
	if err == nil && status != "OK" {
		err = fmt.Errorf("SET gave %q", status)
	}
	return client.Succeeded(nil), true, err
}

func swap(ctx context.Context, conn *redis.Conn, req workload.Request) (client.Reply, bool, error) {
	old, replacement := register.OldAndNew(req.Value)
	swapped, err := conn.Eval(ctx, casScript, []string{req.Key}, old, replacement).Bool()
	if !swapped {
		return client.Refused(client.ErrMismatch), false, err
	}
	return client.Succeeded(nil), true, err
}

func add(ctx context.Context, conn *redis.Conn, req workload.Request) (client.Reply, bool, error) {
	return client.Succeeded(nil), true, conn.SAdd(ctx, req.Key, string(req.Value)).Err()
}

func members(ctx context.Context, conn *redis.Conn, req workload.Request) (client.Reply, bool, error) {
	all, err := conn.SMembers(ctx, req.Key).Result()
	return client.Succeeded(client.StoredList(all)), false, err
}

// discarded is the error with which Redis refused to queue a step, and for which it then ran none.
type discarded struct{ error }

func (d discarded) Error() string { return d.error.Error() + " (so EXECABORT)" }

func (d discarded) Unwrap() error { return d.error }

func transact(ctx context.Context, conn *redis.Conn, req workload.Request) (client.Reply, bool, error) {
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
