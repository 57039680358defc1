package corpus

import (
	"context"

	"github.com/thesis/thesis/internal/corpus/git"
	"github.com/thesis/thesis/pkg/schema"
)

// A citation is an id, or one shortened to no fewer than four of its digits.
const (
	citationPattern  = `r_[0-9]{4}_[0-9]{2}_[0-9]{2}_[0-9a-f]{4,12}`
	shortestCitation = len("r_2026_12_25_3fa9")
)

// wanted holds the runs that people have asked to keep.
type wanted struct {
	pins map[string]string
	// cited gives a file for each citation.
	cited map[string]string
}

func (c *Corpus) wanted(ctx context.Context) (w wanted, err error) {
	if w.pins, err = c.Pins(); err != nil {
		return w, err
	}
	w.cited, err = c.citations(ctx)
	return w, err
}

// guard says why a run is wanted, or nothing.
func (w wanted) guard(id string) (Guard, string) {
	if note, ok := w.pins[id]; ok {
		return Pinned, note
	}
	for n := len(id); n >= shortestCitation; n-- {
		if file, ok := w.cited[id[:n]]; ok {
			return Cited, file
		}
	}
	return "", ""
}

// citations fails if there is a repository that cannot be searched, since any run might be cited in it.
func (c *Corpus) citations(ctx context.Context) (map[string]string, error) {
	cited, err := git.Grep(ctx, c.project, citationPattern, PinsFile)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, schema.HostError.Reason("cannot tell which runs are cited in tracked files: %v", err).
			Try("make `git grep` work in this project; until then no run is removed")
	}
	return cited, nil
}
