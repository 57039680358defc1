package fault

import (
	"context"
	"errors"

	"github.com/thesis/thesis/internal/agent/cluster"
)

// excuses are those of one fault, one for each of its members.
type excuses []*cluster.Excuse

func (all excuses) exits() (n int64) {
	for _, e := range all {
		n += e.Exits()
	}
	return n
}

func (all excuses) end(ctx context.Context) (err error) {
	for _, e := range all {
		err = errors.Join(err, e.End(ctx))
	}
	return err
}
