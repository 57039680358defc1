package redis

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/bank"
	"github.com/thesis/thesis/internal/workload/counter"
	"github.com/thesis/thesis/internal/workload/listappend"
	"github.com/thesis/thesis/internal/workload/lock"
	"github.com/thesis/thesis/internal/workload/log"
	"github.com/thesis/thesis/internal/workload/queue"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/internal/workload/set"
	"github.com/thesis/thesis/internal/workload/uniqueids"
)

// session is a connection, and the options of the workload that it serves.
type session struct {
	*redis.Conn
	workloadOptions json.RawMessage
}

// handler also says whether it wrote, and so has replicas to wait for. It sends one command or one MULTI, so
// that a refusal is of all that it does.
type handler func(context.Context, session, workload.Request) (_ client.Reply, wrote bool, _ error)

var handlers = map[workload.Operation]handler{
	bank.Open:          openAccounts,
	bank.Read:          balances,
	bank.Transfer:      transfer,
	counter.Add:        increase,
	counter.Read:       count,
	listappend.Txn:     transact,
	lock.Acquire:       acquire,
	lock.Release:       release,
	log.Poll:           poll,
	log.Send:           send,
	queue.Dequeue:      dequeue,
	queue.Enqueue:      enqueue,
	register.CAS:       swap,
	register.Read:      get,
	register.Write:     put,
	set.Add:            add,
	set.Read:           members,
	uniqueids.Generate: generate,
}

// valueOr is the reply for a command that returns a value or nil.
func valueOr(cmd *redis.StringCmd, ifNil string) (client.Reply, error) {
	if errors.Is(cmd.Err(), redis.Nil) {
		return client.Succeeded(json.RawMessage(ifNil)), nil
	}
	return client.Succeeded(client.Stored(cmd.Val())), cmd.Err()
}
