package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// FinalReads waits for the system to settle, and then has each node's reader
// read every key, trying each until ctx ends.
func (l *Load) FinalReads(ctx context.Context) {
	for _, settled := range []func(context.Context) error{l.hasOneLeader, l.hasCaughtUp} {
		if err := cluster.Until(ctx, func() error { return settled(ctx) }); err != nil {
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				l.rec.Problem(schema.FloorFinalReads.Reason("no final read was made, since the system did not settle in %s: %v", l.world.Timeouts.Recover, err).
					Try("read the nodes' logs, or raise timeouts.recover"))
			}
			return
		}
	}
	var reading sync.WaitGroup
	reads := l.Final()
	for _, w := range l.workers[:len(l.world.Nodes)] {
		reading.Go(func() { l.readAll(ctx, w, slices.Clone(reads)) })
	}
	reading.Wait()
}

// readAll puts a read that fails behind the others, so that one key cannot hide what became of the rest.
func (l *Load) readAll(ctx context.Context, w *worker, reads []workload.Request) {
	for ; len(reads) > 0 && ctx.Err() == nil; reads = reads[1:] {
		// A malformed answer has cost the world its PASS, and would only come again.
		if reply := l.perform(ctx, w, reads[0], true); reply.Type != oracle.Ok && !reply.Malformed {
			reads = append(reads, reads[0])
			cluster.Sleep(ctx, errorPause)
		}
	}
}

// leaders asks every node for its role, and also returns those that did not answer.
func (l *Load) leaders(ctx context.Context) (leaders, silent []string, told bool) {
	roles := l.Roles(ctx, l.world.NodeNames())
	for _, node := range l.world.NodeNames() {
		switch roles[node] {
		case client.Leader:
			leaders, told = append(leaders, node), true
		case Silent:
			silent = append(silent, node)
		case client.Follower:
			told = true
		}
	}
	return leaders, silent, told
}

// countLeaders learns whether the system, while it is healthy, has a single leader.
func (l *Load) countLeaders(ctx context.Context) error {
	leaders, silent, told := l.leaders(ctx)
	l.oneLeader = len(leaders) == 1 && len(silent) == 0 || told && l.followsLeader()
	return nil
}

// hasOneLeader keeps the final reads from a deposed leader, whose writes are about to be dropped.
func (l *Load) hasOneLeader(ctx context.Context) error {
	if !l.oneLeader {
		return nil
	}
	switch leaders, silent, _ := l.leaders(ctx); {
	case len(silent) > 0:
		return fmt.Errorf("%v did not answer the role query: %w", silent,
			cmp.Or(l.RoleErrors(silent), context.DeadlineExceeded))
	case len(leaders) != 1:
		return fmt.Errorf("%d nodes say that they lead: %v", len(leaders), leaders)
	}
	return nil
}

// hasCaughtUp writes a marker at each node that takes one, and waits to see
// them all at every node, so that a replica's lag is not taken for a loss.
func (l *Load) hasCaughtUp(ctx context.Context) error {
	accumulator, ok := l.Generator.(workload.Accumulator)
	// Where roles cannot be told, a follower that serves reads is taken for the leader.
	if !ok || l.followsLeader() && l.oneLeader {
		return nil
	}
	var markers []workload.Request
	var refusal error
	for _, w := range l.probers {
		_, marker := l.Probe()
		if _, refusal = l.probe(ctx, w, marker); refusal == nil {
			markers = append(markers, marker)
		}
	}
	if len(markers) == 0 {
		return refusal
	}
	// A marker can be lost like any write, so there is time for a few.
	ctx, cancel := context.WithTimeout(ctx, l.world.Timeouts.Recover/4)
	defer cancel()
	read, _ := l.Probe()
	var waiting errgroup.Group
	for _, w := range l.probers {
		waiting.Go(func() error {
			return cluster.Until(ctx, func() error {
				reply, err := l.probe(ctx, w, read)
				for _, marker := range markers {
					if err == nil && !accumulator.Shows(reply.Value, marker) {
						err = fmt.Errorf("%s does not show a write that was acknowledged after the load", w.node)
					}
				}
				return err
			})
		})
	}
	return waiting.Wait()
}
