package diagnose

import (
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/pkg/schema"
)

// countWorlds counts each once, however many merges hold it.
func countWorlds(runs []corpus.Entry) (n int) {
	seen := corpus.Counted{}
	for _, e := range runs {
		if e.Summary == nil {
			continue
		}
		for _, w := range e.Worlds {
			if seen.First(e, w) {
				n++
			}
		}
	}
	return n
}

// withoutCopies drops each world and reason that a merge took from a shard, if it is listed already.
func withoutCopies(outcomes []Outcome) []Outcome {
	listed := map[[2]string][]schema.Reason{}
	list := func(run string, o Outcome) {
		at := [2]string{run, o.World}
		listed[at] = append(listed[at], o.Reason)
	}
	for _, o := range outcomes {
		if len(o.shards) == 0 {
			list(o.Run, o)
		}
	}
	return slices.DeleteFunc(outcomes, func(o Outcome) bool {
		if o.World != "" && o.from != "" {
			list(o.from, o)
			return len(listed[[2]string{o.from, o.World}]) > 1
		}
		quoted := func(why schema.Reason) bool {
			return why.Code == o.Reason.Code && strings.Contains(o.Reason.Message, why.Message)
		}
		return slices.ContainsFunc(o.shards, func(s schema.MergedShard) bool { return slices.ContainsFunc(listed[[2]string{s.Run}], quoted) })
	})
}
