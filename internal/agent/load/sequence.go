package load

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

type sender func(workload.Request) client.Reply

// inSequence sends a request, and then those that the workload says must follow it. It returns the first's reply.
func (w *worker) inSequence(ctx context.Context, req workload.Request, send sender) client.Reply {
	first := send(req)
	sequencer, ok := w.load.Generator.(workload.Sequencer)
	for reply := first; ok; reply = send(req) {
		next, pause, more := sequencer.Then(w.rng, req, reply.Type, reply.Value)
		if !more {
			break
		}
		select {
		case <-time.After(pause):
		case <-w.stopped:
		case <-ctx.Done():
		}
		if req = next; ctx.Err() != nil {
			break
		}
	}
	return first
}

// askAside is ask for a request that stays out of the history, with those that must follow it.
func (w *worker) askAside(ctx context.Context, req workload.Request) (_ client.Reply, node string) {
	first := w.inSequence(ctx, req, func(req workload.Request) client.Reply {
		reply, at := w.ask(ctx, req)
		node = cmp.Or(node, at)
		return reply
	})
	return first, node
}

// reading is a read under way. If the workload's reads have pages, it is at one of them.
type reading struct {
	next  workload.Request
	pages []json.RawMessage
}

// finish goes on with a read until it is whole, or an error stops it. If it has pages, the value of a success lists them.
func (l *Load) finish(r *reading, send sender) client.Reply {
	pager, ok := l.Generator.(workload.Pager)
	if !ok {
		return send(r.next)
	}
	for more := true; more; {
		reply := send(r.next)
		if reply.Type != oracle.Ok {
			return reply
		}
		r.pages = append(r.pages, reply.Value)
		r.next, more = pager.Page(r.next, reply.Value)
	}
	all, _ := json.Marshal(r.pages)
	return client.Succeeded(all)
}
