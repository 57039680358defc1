package redis

import (
	"context"
	"fmt"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/register"
)

const casScript = `if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end ` +
	`redis.call('SET', KEYS[1], ARGV[2]) return 1`

func get(ctx context.Context, conn session, req workload.Request) (client.Reply, bool, error) {
	reply, err := valueOr(conn.Get(ctx, req.Key), "null")
	return reply, false, err
}

func put(ctx context.Context, conn session, req workload.Request) (client.Reply, bool, error) {
	status, err := conn.Set(ctx, req.Key, string(req.Value), 0).Result()
	if err == nil && status != "OK" {
		err = fmt.Errorf("SET gave %q", status)
	}
	return client.Succeeded(nil), true, err
}

func swap(ctx context.Context, conn session, req workload.Request) (client.Reply, bool, error) {
	old, replacement := register.OldAndNew(req.Value)
	swapped, err := conn.Eval(ctx, casScript, []string{req.Key}, old, replacement).Bool()
	if !swapped {
		return client.Refused(client.ErrMismatch), false, err
	}
	return client.Succeeded(nil), true, err
}
