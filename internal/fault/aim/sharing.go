package aim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/fault/spec"
	"github.com/thesis/thesis/internal/prng"
)

// draw chooses a fault's services among those that are free. A fault of the network takes whole namespaces: for a
// minority as many as fit in one, and otherwise no more than it needs.
func (a *draft) draw(rng *prng.Stream, free []string, sharing fault.Sharing) (drawn []string) {
	owners := sharing.Owners(free)
	if len(owners) == len(free) {
		return prng.Choose(rng, free, a.count)
	}
	in := func(owner string) func(string) bool {
		return func(name string) bool { return sharing.Owner(name) == owner }
	}
	owners = prng.Choose(rng, owners, len(owners))
	if a.target.Form != spec.Minority {
		for _, owner := range owners {
			if rest := slices.DeleteFunc(slices.Clone(free), in(owner)); len(rest) >= a.count {
				free = rest
			}
		}
		return free
	}
	for _, owner := range owners {
		mates := slices.DeleteFunc(slices.Clone(free), func(name string) bool { return !in(owner)(name) })
		if len(drawn)+len(mates) <= a.count {
			drawn = append(drawn, mates...)
		}
	}
	return drawn
}

// check has a kind judge a fault, to which services that share a namespace are one.
func (s Scope) check(a *draft, sharing fault.Sharing) (err error) {
	ends := s.ends()
	f := fault.Planned{
		Fault: a.Fault, Target: a.target, Pool: a.pool, Count: a.count,
		Ends: sharing.Owners(ends), Nodes: s.Nodes, System: s.System,
	}
	f.Services = sharing.Owners(a.Services)
	if a.target.IsRole() {
		f.Pool, f.Count = s.Nodes, 1
	} else if a.target.IsLate() {
		f.Pool, f.Count = s.Services, 1
	}
	switch {
	case a.target.IsLink() && len(f.Services) < 2:
		return fmt.Errorf("%s and %s share one network namespace, so no link lies between them",
			a.target.Name, a.target.Peer)
	case len(a.Services) == 0 && !a.target.IsLate():
		err = fmt.Errorf("there is no %s that a network fault can fall on", a.target)
	case a.kind.Check != nil:
		err = a.kind.Check(f)
	}
	if err == nil {
		return nil
	}
	for _, name := range slices.Concat(a.pool, ends) {
		if mates := sharing.Widen([]string{name}); len(mates) > 1 {
			return fmt.Errorf("%w (%s share one network namespace, and count as one)", err, strings.Join(mates, ", "))
		}
	}
	return err
}

// fillsMinority reports whether no further namespace fits beside some services, in a fault's minority.
func (s Scope) fillsMinority(a *draft, services []string) bool {
	fits := func(name string) bool {
		with := s.Sharing.For(a.kind).Widen(append(slices.Clone(services), name))
		with = slices.DeleteFunc(with, func(name string) bool { return !slices.Contains(a.pool, name) })
		return !slices.Contains(services, name) && len(with) <= a.count
	}
	return a.target.Form == spec.Minority && !slices.ContainsFunc(a.pool, fits)
}
