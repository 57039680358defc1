package postgres

import (
	"context"
	"encoding/json"
	"strings"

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

// handler runs inside a transaction, which is rolled back if it returns an error.
type handler func(*node, context.Context, workload.Request) (client.Reply, error)

var handlers = map[workload.Operation]handler{
	bank.Open:          (*node).openAccounts,
	bank.Read:          (*node).balances,
	bank.Transfer:      (*node).transfer,
	counter.Add:        writing(sqlIncrease),
	counter.Read:       returning(sqlCount, "0"),
	listappend.Txn:     (*node).transact,
	lock.Acquire:       (*node).acquire,
	lock.Release:       (*node).release,
	log.Poll:           (*node).poll,
	log.Send:           (*node).send,
	queue.Dequeue:      returning(sqlDequeue, "null"),
	queue.Enqueue:      writing(sqlEnqueue),
	register.CAS:       (*node).swap,
	register.Read:      returning(sqlRead, "null"),
	register.Write:     writing(sqlWrite),
	set.Add:            writing(sqlAdd),
	set.Read:           (*node).members,
	uniqueids.Generate: (*node).generate,
}

// tables holds the table of each workload.
var tables = map[string]string{
	bank.Type.Name:       "thesis_bank (id bigint PRIMARY KEY, balance bigint NOT NULL)",
	counter.Type.Name:    "thesis_counter (k text PRIMARY KEY, v bigint NOT NULL)",
	listappend.Type.Name: "thesis_list (k text PRIMARY KEY, v text NOT NULL)",
	lock.Type.Name:       "thesis_lock (k text PRIMARY KEY, holder text, token bigint NOT NULL, expires timestamptz)",
	log.Type.Name:        "thesis_log (k text, n bigint, v bigint NOT NULL, PRIMARY KEY (k, n))",
	queue.Type.Name:      "thesis_queue (k text, id bigserial, v bigint NOT NULL, PRIMARY KEY (k, id))",
	register.Type.Name:   "thesis_register (k text PRIMARY KEY, v bigint NOT NULL)",
	set.Type.Name:        "thesis_set (k text, v bigint, PRIMARY KEY (k, v))",
	// A unique index would hide an id that the sequence gave twice.
	uniqueids.Type.Name: "thesis_ids (id bigserial)",
}

// nextRow joins the rows of a key that should have one, into what no workload takes for a value.
const nextRow = " and another row "

// only is the value in what should be one row.
func only(rows []string) json.RawMessage { return client.Stored(strings.Join(rows, nextRow)) }

// writing handles an operation by a statement that is given its key and value.
func writing(sql string) handler {
	return func(c *node, ctx context.Context, req workload.Request) (client.Reply, error) {
		_, err := c.query(ctx, sql, req.Key, string(req.Value))
		return client.Succeeded(nil), err
	}
}

// returning handles an operation by a statement that is given its key, and returns a row or none.
func returning(sql, ifNone string) handler {
	return func(c *node, ctx context.Context, req workload.Request) (client.Reply, error) {
		rows, err := c.query(ctx, sql, req.Key)
		if len(rows) == 0 {
			return client.Succeeded(json.RawMessage(ifNone)), err
		}
		return client.Succeeded(only(rows)), err
	}
}
