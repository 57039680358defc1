package redis

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/lock"
)

const releaseScript = `if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end return redis.call('DEL', KEYS[1])`

func acquire(ctx context.Context, conn session, req workload.Request) (client.Reply, bool, error) {
	command := []any{"SET", req.Key, req.Owner, "NX"}
	if lease := lock.LeaseOf(conn.workloadOptions); lease > 0 {
		command = append(command, "PX", client.WholeUnits(lease, time.Millisecond))
	}
	status, err := conn.Do(ctx, command...).Text()
	if errors.Is(err, redis.Nil) {
		return client.Refused(workload.Held), false, nil
	} else if err == nil && status != "OK" {
		err = fmt.Errorf("SET gave %q", status)
	}
	return client.Succeeded(client.Null), true, err
}

func release(ctx context.Context, conn session, req workload.Request) (client.Reply, bool, error) {
	deleted, err := conn.Eval(ctx, releaseScript, []string{req.Key}, req.Owner).Bool()
	return client.Succeeded(nil), deleted, err
}
