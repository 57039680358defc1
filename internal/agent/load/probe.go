package load

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Unserved says which nodes did not serve a probe, and why the first did not.
type Unserved struct {
	Nodes []string
	Why   string
}

// setupTimeout is the least time that an attempt at a setup is given.
const setupTimeout = 10 * time.Second

// AwaitReady sets the system up, and returns when every node has served a read
// that shows no data, and one has served a write.
func (l *Load) AwaitReady(ctx context.Context) error {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var malformed error
	l.complain = func(why schema.Reason) { malformed = why; giveUp() }
	defer func() { l.complain = l.rec.Problem }()
	for _, step := range []func(context.Context) error{l.setup, l.probeFresh, l.warmUp, l.countLeaders} {
		if err := step(ctx); malformed != nil || err != nil {
			return cmp.Or(malformed, err)
		}
	}
	return nil
}

// setup tries the nodes in turn, since only a leader may accept it.
func (l *Load) setup(ctx context.Context) error {
	return cluster.Until(ctx, func() (first error) {
		for _, w := range l.probers {
			err := w.call(ctx, w.node, max(setupTimeout, l.world.Workload.Timeout), func(ctx context.Context, c client.Client) error {
				if p, ok := c.(client.Preparer); ok {
					return p.Setup(ctx)
				}
				return nil
			})
			if err == nil {
				return nil
			}
			first = cmp.Or[error](first, schema.WorldNotReady.Reason("%s did not accept the setup (%s)", w.node, l.tell(err.Error())).At(w.node))
		}
		return first
	})
}

func (l *Load) probeFresh(ctx context.Context) error {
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
	replies, failures := l.probeAll(ctx, func() workload.Request { return read }, func() {})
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
	_, failures := l.probeAll(ctx, func() workload.Request { _, write := l.Probe(); return write }, served)
	for _, err := range failures {
		if err == nil {
			return nil
		}
	}
	return &Unserved{l.world.NodeNames(), failures[0].Error() + ", nor did any other node"}
}

// probeAll has each node try requests until one succeeds there or ctx ends.
func (l *Load) probeAll(ctx context.Context, next func() workload.Request, served func()) ([]client.Reply, []error) {
	replies, failures := make([]client.Reply, len(l.probers)), make([]error, len(l.probers))
	var probing sync.WaitGroup
	for i, w := range l.probers {
		probing.Go(func() {
			failures[i] = cluster.Until(ctx, func() error {
				var err error
				if replies[i], err = l.probe(ctx, w, next()); err == nil {
					served()
				}
				return err
			})
		})
	}
	probing.Wait()
	return replies, failures
}

// probe sends a request that stays out of the history. A server that is starting
// may answer anything, but a client of the user's must always keep to its protocol.
func (l *Load) probe(ctx context.Context, w *worker, req workload.Request) (client.Reply, error) {
	reply, node := w.ask(ctx, req)
	if reply.Malformed && l.isProgram() {
		l.malformed(req.F, node, reply.Error)
	}
	if reply.Type != oracle.Ok {
		return reply, fmt.Errorf("%s did not serve a %s (%s)", w.node, req.F, reply.Error)
	}
	return reply, nil
}
