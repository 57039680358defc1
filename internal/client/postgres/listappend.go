package postgres

import (
	"context"
	"strings"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/listappend"
)

const (
	sqlAppend = "INSERT INTO thesis_list AS t (k, v) VALUES ($1, $2) " +
		"ON CONFLICT (k) DO UPDATE SET v = t.v || ',' || excluded.v"
	sqlElements = "SELECT v FROM thesis_list WHERE k = $1"
)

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
