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
		if req = next; more {
			select {
			case <-time.After(pause):
			case <-w.stopped:
			case <-ctx.Done():
			}
		}
		if !more || ctx.Err() != nil {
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

// inPages makes a read whole. If the workload's reads have pages, the value of a success lists them all.
func (l *Load) inPages(req workload.Request, send sender) client.Reply {
	pager, ok := l.Generator.(workload.Pager)
	if !ok {
		return send(req)
	}
	var pages []json.RawMessage
	for more := true; more; {
		reply := send(req)
		if reply.Type != oracle.Ok {
			return reply
		}
		pages = append(pages, reply.Value)
		req, more = pager.Page(req, reply.Value)
	}
	all, _ := json.Marshal(pages)
	return client.Succeeded(all)
}
