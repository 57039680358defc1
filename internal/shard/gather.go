package shard

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/pkg/schema"
)

// Gather verifies the named runs of a corpus, and adds each to the shards or to
// the problems. The caller shares the corpus until the merge is sealed.
func (req *Request) Gather(ctx context.Context, c *corpus.Corpus, x *corpus.Index, names []string) error {
	byID, taken := map[string]corpus.Entry{}, map[string]bool{}
	for _, e := range x.Runs {
		byID[e.ID] = e
	}
	for _, b := range req.Shards {
		taken[b.ID] = true
	}
	var runs []corpus.Entry
	for _, name := range names {
		e, whole := byID[name]
		if !whole {
			var err error
			if e, err = x.Resolve(name); err != nil {
				return err
			}
		}
		if err := e.Available(); err != nil {
			req.Problems = append(req.Problems, schema.ReasonOf(err, schema.EvidenceRemoved))
		} else if !taken[e.ID] {
			runs, taken[e.ID] = append(runs, e), true
		}
	}
	bundles, damage := make([]*corpus.Bundle, len(runs)), make([][]corpus.Damage, len(runs))
	keep := func(i int, b *corpus.Bundle, d []corpus.Damage) { bundles[i], damage[i] = b, d }
	if err := c.ExamineAll(ctx, runs, corpus.Thorough, keep); err != nil {
		return err
	}
	for i, b := range bundles {
		if len(damage[i]) > 0 {
			req.Problems = append(req.Problems, damage[i][0].Reason(runs[i].ID))
		} else {
			req.add(b)
		}
	}
	return nil
}

// Add takes a verified bundle from outside the corpus, unless it has it already.
func (req *Request) Add(b *corpus.Bundle) {
	if !slices.ContainsFunc(req.Shards, func(other *corpus.Bundle) bool { return other.ID == b.ID }) {
		req.add(b)
	}
}

func (req *Request) add(b *corpus.Bundle) {
	if b.Slim() {
		why := schema.EvidenceRemoved.Reason("the histories of %s were removed by prune --slim", b.ID)
		req.Problems = append(req.Problems, why)
	} else {
		req.Shards = append(req.Shards, b)
	}
}

// decideWith decides a merge with the named runs of a corpus, and with all its others as Known.
func (req *Request) decideWith(ctx context.Context, c *corpus.Corpus, names []string) (*Merge, error) {
	// These come first, so that a run that seals meanwhile is seen at least once.
	unsealed, err := c.Unsealed()
	if err != nil {
		return nil, err
	}
	x, err := c.Index()
	if err != nil {
		return nil, err
	}
	req.Known = slices.Concat(x.Runs, unsealed)
	if err := req.Gather(ctx, c, x, names); err != nil {
		return nil, err
	}
	return Decide(*req)
}

// extract verifies an archive in a new folder under scratch, and takes its bundle.
func (req *Request) extract(archive, scratch string, limit corpus.Size) error {
	in, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer in.Close()
	b, err := corpus.Extract(in, filepath.Join(scratch, rand.Text()), limit)
	if err == nil {
		req.Add(b)
	}
	return err
}
