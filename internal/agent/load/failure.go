package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/pkg/schema"
)

// permanentAfter is how long a node must keep to a permanent error before the boot ends. It lets an entrypoint
// promote or replace a server that it has only just started.
const permanentAfter = 3 * time.Second

// failure is the error that one node gave to a request that stays out of the history.
type failure struct {
	node, did, said string
	remedy          client.Remedy
}

func (l *Load) failure(node, did, said string) *failure {
	return &failure{node, did, l.tell(said), client.RemedyFor(l.options, said)}
}

func (f *failure) Error() string { return fmt.Sprintf("%s %s (%s)", f.node, f.did, f.said) }

// Is tells cluster.Until of a timeout.
func (f *failure) Is(target error) bool {
	return target == context.DeadlineExceeded &&
		(strings.HasSuffix(f.said, client.ErrTimeout) || strings.HasSuffix(f.said, target.Error()))
}

// mostTelling returns the failure that says most of why no node would serve.
func mostTelling(all []*failure) *failure {
	rank := func(f *failure) int {
		switch {
		case f.remedy.Outlook == client.Permanent:
			return 0
		case f.remedy.Outlook == client.OfFollower:
			return 3
		case f.remedy.Hint == "":
			return 2
		}
		return 1
	}
	return slices.MinFunc(all, func(a, b *failure) int { return cmp.Compare(rank(a), rank(b)) })
}

// quoteAll tells what the nodes said, each text once, and no more than a few.
func quoteAll(all []*failure) string {
	const most = 3
	var texts []string
	nodes := map[string][]string{}
	for _, f := range all {
		if nodes[f.said] == nil {
			texts = append(texts, f.said)
		}
		nodes[f.said] = append(nodes[f.said], f.node)
	}
	texts = texts[:min(len(texts), most)]
	for i, said := range texts {
		texts[i] = strings.Join(nodes[said], ", ") + ": " + said
	}
	return strings.Join(texts, "; ")
}

func advised(why schema.Reason, remedy client.Remedy) schema.Reason {
	why.Hint = cmp.Or(remedy.Hint, why.Hint)
	return why
}

// persistence times how long some attempts have met nothing but a permanent error.
type persistence struct{ since time.Time }

// settled takes the next attempt's failure, and reports whether there is no point in another.
func (p *persistence) settled(ctx context.Context, f *failure) bool {
	if f.remedy.Outlook != client.Permanent || cluster.Expired(ctx) {
		p.since = time.Time{}
		return false
	} else if p.since.IsZero() {
		p.since = time.Now()
	}
	return time.Since(p.since) >= permanentAfter
}
