package register

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/search"
	"github.com/thesis/thesis/pkg/oracle"
)

// everyClass returns an anomaly of each class that the keys show. That of first comes first, unless it is misnamed.
func everyClass(first *anomaly, unique, repeating []*key, opts Options) []*anomaly {
	found := newSightings()
	for _, k := range slices.Concat(unique, repeating) {
		if s := k.survey(found); k == first.key && first.class != UnwrittenValue {
			first = s.orRefused(first)
		}
	}
	if first.class == StaleRead && !first.unique() {
		found.stale = first
	}
	found.byClass[first.class] = first
	if found.byClass[LostUpdate] == nil {
		found.byClass[LostUpdate] = lostAmongWrites(repeating, opts)
	}
	if found.blameRollback(); found.byClass[first.class] == nil {
		first = found.byClass[RolledBackWrite]
	}
	all := []*anomaly{found.byClass[first.class]}
	for _, class := range precedence {
		if a := found.byClass[class]; a != nil && class != first.class {
			all = append(all, a)
		}
	}
	return all
}

// sightings holds the first anomaly of each class, and what tells stale reads from a rollback.
type sightings struct {
	byClass map[string]*anomaly
	// stale is a stale read that no rollback explains.
	stale *anomaly
	// lost is a rollback that lasted until the final reads, and undone one that stale reads could explain too.
	lost, undone *anomaly
}

func newSightings() *sightings { return &sightings{byClass: map[string]*anomaly{}} }

// keep makes an anomaly unless its class has one.
func (s *sightings) keep(class string, explain func() *anomaly) {
	if s.byClass[class] == nil {
		s.byClass[class] = explain()
	}
}

// stepsPerWrite bounds the search for a lost update among the writes of a key.
const stepsPerWrite = 32

// lostAmongWrites searches keys without their reads, which may hide a lost update behind a stale read.
func lostAmongWrites(keys []*key, opts Options) *anomaly {
	for _, k := range keys {
		writes := slices.DeleteFunc(slices.Concat(k.ops, k.failed), func(op *history.Op) bool { return op.F == "read" })
		part, _ := newKey(writes, opts.Initial) // they were parsed before
		limits := search.Limits{Steps: stepsPerWrite * int64(len(writes)), Memory: opts.Limits.Memory}
		if r := part.problem().Solve(limits); r.Status == oracle.Violation {
			a := part.searched(r)
			if a.class == LostUpdate && part.survey(newSightings()).refusal(a.core[0]) == nil {
				return a
			}
			break // to reduce a violation is costly, so that is done only once
		}
	}
	return nil
}
