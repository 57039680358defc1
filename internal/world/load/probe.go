package load

import (
	"context"
	"fmt"
	"sync"

	"github.com/thesis/thesis/internal/world/client"
	"github.com/thesis/thesis/internal/world/cluster"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Unserved says which nodes did not serve a probe, and why the first did not.
type Unserved struct {
	Nodes []string
	Why   string
}

// AwaitReady returns when every node has served a read that shows no data, and
// one has served a write.
func (l *Load) AwaitReady(ctx context.Context) error {
	reads, unserved := l.readEverywhere(ctx)
	for i, reply := range reads {
		if node := l.probers[i].node; reply.Type == oracle.Ok && !l.Empty(reply.Value) {
			return schema.WorldNotFresh.Reason("%s returned %.100s for a key that nothing had written", node, reply.Value).At(node)
		}
	}
	if unserved == nil {
		unserved = l.writeAnywhere(ctx)
	}
	if unserved == nil {
		// Only now is there a value to find in an answer.
		_, unserved = l.readEverywhere(ctx)
	}
	if unserved != nil {
		return schema.WorldNotReady.Reason("%s", unserved.Why).At(unserved.Nodes[0])
	}
	return nil
}

// AwaitServing returns nil when one node has served a write and every node a read.
func (l *Load) AwaitServing(ctx context.Context) *Unserved {
	if unserved := l.writeAnywhere(ctx); unserved != nil {
		return unserved
	}
	_, unserved := l.readEverywhere(ctx)
	return unserved
}

func (l *Load) readEverywhere(ctx context.Context) ([]client.Reply, *Unserved) {
	read, _ := l.Probe()
	replies, failures := l.probeAll(ctx, func() client.Request { return read }, func() {})
	var unserved *Unserved
	for i, err := range failures {
		if err != nil && unserved == nil {
			unserved = &Unserved{Why: err.Error()}
		}
		if err != nil {
			unserved.Nodes = append(unserved.Nodes, l.probers[i].node)
		}
	}
	return replies, unserved
}

func (l *Load) writeAnywhere(ctx context.Context) *Unserved {
	ctx, served := context.WithCancel(ctx)
	defer served()
	_, failures := l.probeAll(ctx, func() client.Request { _, write := l.Probe(); return write }, served)
	for _, err := range failures {
		if err == nil {
			return nil
		}
	}
	return &Unserved{l.world.NodeNames(), failures[0].Error() + ", nor did any other node"}
}

// probeAll has each node try requests until one succeeds there or ctx ends.
func (l *Load) probeAll(ctx context.Context, next func() client.Request, served func()) ([]client.Reply, []error) {
	replies, failures := make([]client.Reply, len(l.probers)), make([]error, len(l.probers))
	var probing sync.WaitGroup
	for i, w := range l.probers {
		probing.Go(func() {
			failures[i] = cluster.Until(ctx, func() error {
				req := next()
				if replies[i] = l.ask(ctx, w, req); replies[i].Type != oracle.Ok {
					return fmt.Errorf("%s did not serve a %s (%s)", w.node, req.F, replies[i].Error)
				}
				served()
				return nil
			})
		})
	}
	probing.Wait()
	return replies, failures
}
