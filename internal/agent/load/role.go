package load

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/pkg/oracle"
)

const roleEvery = 100 * time.Millisecond

// Silent is the role of a node that does not answer.
const Silent = "silent"

type roleAsker struct {
	*worker
	mu   sync.Mutex
	last string
}

// Roles asks the nodes, all at once, for their roles.
func (l *Load) Roles(ctx context.Context, nodes []string) map[string]string {
	var asking sync.WaitGroup
	var mu sync.Mutex
	roles := map[string]string{}
	for _, r := range l.roles {
		if !slices.Contains(nodes, r.node) {
			continue
		}
		asking.Go(func() {
			role := l.role(ctx, r)
			mu.Lock()
			defer mu.Unlock()
			roles[r.node] = role
		})
	}
	asking.Wait()
	return roles
}

func (l *Load) watchRole(ctx context.Context, r *roleAsker) {
	for l.role(ctx, r); cluster.Sleep(ctx, roleEvery); {
		l.role(ctx, r)
	}
}

// role asks one node, and records a change.
func (l *Load) role(ctx context.Context, r *roleAsker) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	role, err := r.roleOf(ctx, r.node)
	if errors.Is(err, errors.ErrUnsupported) {
		return "of no role that the client can tell"
	} else if err != nil {
		role = Silent
	}
	if role != r.last && ctx.Err() == nil {
		r.last = role
		l.rec.Event(oracle.Event{Type: oracle.EventRole, Service: r.node, Message: role})
	}
	return role
}
