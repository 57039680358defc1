package html

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/corpus/stats"
	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/pkg/schema"
)

// coverage lists the kinds of fault that a search tried, with their counts, and all others.
type coverage struct{ Tried, Untried string }

// coverageOf returns nil for a run that is no search.
func coverageOf(ctx context.Context, b *corpus.Bundle) (c *coverage, err error) {
	if b.Run.Command != "search" {
		return c, nil
	}
	var results []schema.Result
	for _, o := range b.Verdict.Worlds {
		if o.Verdict.IsTrial() {
			r, err := b.Result(o.Name)
			if err = errors.Join(err, context.Cause(ctx)); err != nil {
				return nil, err
			}
			results = append(results, r)
		}
	}
	counts := stats.Tried(results)
	var tried, untried []string
	for _, kind := range fault.Kinds {
		if n := counts[kind.Name]; n > 0 {
			tried = append(tried, fmt.Sprintf("%s %d", kind.Name, n))
		} else {
			untried = append(untried, kind.Name)
		}
	}
	return &coverage{strings.Join(tried, ", "), strings.Join(untried, ", ")}, nil
}
