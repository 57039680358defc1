package load

import (
	"context"
	"fmt"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

// open gives the system the first state that its workload has, if any, and waits until every node shows it.
func (l *Load) open(ctx context.Context) error {
	opener, ok := l.Generator.(workload.Opener)
	if !ok {
		return nil
	}
	if unserved := l.writeAnywhere(ctx, opener.Open, true); unserved != nil {
		return unserved.reason()
	}
	for _, w := range l.probers {
		err := cluster.Until(ctx, func() error {
			reply, err := l.probe(ctx, w, l.probeRead())
			if err == nil && !l.Empty(reply.Value) {
				return fmt.Errorf("%s shows %.100s after %s %.100s", w.node, reply.Value, opener.Open().F,
					opener.Open().Value)
			}
			return err
		})
		if err != nil {
			return schema.WorldNotReady.Reason("%v", err).At(w.node)
		}
	}
	return nil
}
