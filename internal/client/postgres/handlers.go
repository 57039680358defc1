package postgres

import (
	"context"
	"strings"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/listappend"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/internal/workload/set"
)

// handlers run inside a transaction.
var handlers = map[workload.Operation]func(*node, context.Context, workload.Request) (client.Reply, error){
	register.Read:  (*node).get,
	register.Write: writing(sqlWrite),
	register.CAS:   (*node).swap,
	set.Add:        writing(sqlAdd),
	set.Read:       (*node).members,
	listappend.Txn: (*node).transact,
}

// tables holds the table of each workload.
var tables = map[string]string{
	register.Type.Name:   "thesis_register (k text PRIMARY KEY, v bigint NOT NULL)",
	set.Type.Name:        "thesis_set (k text, v bigint, PRIMARY KEY (k, v))",
	listappend.Type.Name: "thesis_list (k text PRIMARY KEY, v text NOT NULL)",
}

const (
	sqlRead    = "SELECT v FROM thesis_register WHERE k = $1"
	sqlWrite   = "INSERT INTO thesis_register (k, v) VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET v = excluded.v"
	sqlCAS     = "UPDATE thesis_register SET v = $3 WHERE k = $1 AND v = $2 RETURNING v"
	sqlAdd     = "INSERT INTO thesis_set (k, v) VALUES ($1, $2)"
	sqlMembers = "SELECT v FROM thesis_set WHERE k = $1"
	sqlAppend  = "INSERT INTO thesis_list AS t (k, v) VALUES ($1, $2) " +
		"ON CONFLICT (k) DO UPDATE SET v = t.v || ',' || excluded.v"
	sqlElements = "SELECT v FROM thesis_list WHERE k = $1"
)

// nextRow joins the rows of a key that should have one, into what no workload takes for a value.
const nextRow = " and another row "

func writing(sql string) func(*node, context.Context, workload.Request) (client.Reply, error) {
	return func(c *node, ctx context.Context, req workload.Request) (client.Reply, error) {
		_, err := c.query(ctx, sql, req.Key, string(req.Value))
		return client.Succeeded(nil), err
	}
}

func (c *node) get(ctx context.Context, req workload.Request) (client.Reply, error) {
	rows, err := c.query(ctx, sqlRead, req.Key)
	if len(rows) == 0 {
		return client.Succeeded(client.Null), err
	}
	return client.Succeeded(client.Stored(strings.Join(rows, nextRow))), err
}

func (c *node) swap(ctx context.Context, req workload.Request) (client.Reply, error) {
	old, replacement := register.OldAndNew(req.Value)
	rows, err := c.query(ctx, sqlCAS, req.Key, old, replacement)
	if len(rows) == 0 {
		return client.Refused(client.ErrMismatch), err
	}
	return client.Succeeded(nil), err
}

func (c *node) members(ctx context.Context, req workload.Request) (client.Reply, error) {
	rows, err := c.query(ctx, sqlMembers, req.Key)
	return client.Succeeded(client.StoredList(rows)), err
}

func (c *node) transact(ctx context.Context, req workload.Request) (_ client.Reply, err error) {
	steps := listappend.StepsOf(req.Value)
	for i := 0; i < len(steps) && err == nil; i++ {
		var rows []string
		if step := &steps[i]; step.Appends() {
			_, err = c.query(ctx, sqlAppend, step.Key, string(step.Value))
		} else {
			if rows, err = c.query(ctx, sqlElements, step.Key); len(rows) > 0 {
				rows = strings.Split(strings.Join(rows, nextRow), ",")
			}
			step.Value = client.StoredList(rows)
		}
	}
	return client.Succeeded(listappend.EncodeSteps(steps)), err
}
