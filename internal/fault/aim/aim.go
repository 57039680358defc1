// Package aim says which services a fault falls on, and refuses one that cannot
// work. The runner uses it on a schedule, and the agent on what a scenario asks for.
package aim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/fault/spec"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text/suggest"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/pkg/schema"
)

// Scope is what targets can name.
type Scope struct {
	Nodes []string
	// Services are those that keep running, and so can be faulted.
	Services []string
	Groups   map[string][]string
	HasRoles bool
	// HasDrivers says that some driver runs from the project, and so has links of its own with the services.
	HasDrivers bool
	// Driven says that the workload has commands in place of clients.
	Driven bool
	// Restarting are the services that have a restart policy.
	Restarting []string
	Sharing    fault.Sharing
	Declared   fault.Declared
	// Actions are those that Declared names.
	Actions []schema.Action
	System  system.System
}

// ScopeOf returns the scope of a world on a system. The replicas of a service are a group, unless one of
// the given groups has its name.
func ScopeOf(w schema.World, sys system.System, groups map[string][]string, options client.Options) Scope {
	s := Scope{Nodes: w.NodeNames(), Groups: sys.Replicas(), HasRoles: options.Roles() != client.NoRoles}
	s.Sharing = fault.SharingOf(sys.Services)
	s.Declared.Versions = sys.VersionNames()
	s.System = sys.Folded()
	s.HasDrivers = slices.ContainsFunc(w.Workload.Drivers, func(d schema.Command) bool { return d.At == "" })
	s.Driven = workloads.IsDriven(w.Workload.Type)
	for _, svc := range s.System.Services {
		if svc.Restart && !svc.Job {
			s.Restarting = append(s.Restarting, svc.Name)
		}
		if !svc.Job {
			s.Services = append(s.Services, svc.Name)
		} else {
			delete(s.Groups, svc.ReplicaOf)
		}
	}
	maps.Copy(s.Groups, groups)
	return s.WithActions(w.Actions())
}

// WithActions returns the scope in which faults may run some actions.
func (s Scope) WithActions(actions []schema.Action) Scope {
	s.Actions, s.Declared.Actions = actions, nil
	for _, a := range actions {
		s.Declared.Actions = append(s.Declared.Actions, a.Name)
	}
	return s
}

// ends lists all between which there are links.
func (s Scope) ends() []string {
	if s.HasDrivers {
		return append(slices.Clone(s.Services), fault.Drivers)
	}
	return s.Services
}

// draft is a fault on its way to being resolved: count services, out of pool.
type draft struct {
	schema.Fault
	kind   fault.Kind
	target spec.Target
	pool   []string
	count  int
}

// Resolve says which services each fault falls on, drawing from a world's seed
// where its target leaves a choice, and refuses faults that cannot work together.
// An error is about the fault at the index culprit.
func (s Scope) Resolve(faults []schema.Fault, seed int64) (resolved []schema.Fault, culprit int, err error) {
	drafts := make([]*draft, len(faults))
	for i, f := range faults {
		drafts[i] = &draft{Fault: f}
		if err := s.aim(drafts[i]); err != nil {
			return nil, i, err
		}
	}
	// Those with no choice go first, so that draws can avoid them.
	for _, drawn := range []bool{false, true} {
		for i, a := range drafts {
			if drawn != (a.count < len(a.pool)) {
				continue
			}
			if err := s.choose(a, drafts, prng.New(seed, "target", i+1)); err != nil {
				return nil, i, err
			}
		}
	}
	if culprit, err := s.checkCauses(drafts); err != nil {
		return nil, culprit, err
	}
	resolved = make([]schema.Fault, len(drafts))
	for i, a := range drafts {
		resolved[i] = a.Fault
	}
	return resolved, 0, nil
}

// FallsShort reports whether a fault that was resolved earlier falls on fewer of its
// target's services than that target now asks for.
func (s Scope) FallsShort(f schema.Fault) bool {
	a := &draft{Fault: f}
	if s.aim(a) != nil {
		return false
	}
	missed := func(name string) bool { return !slices.Contains(f.Services, name) }
	return len(slices.DeleteFunc(slices.Clone(a.pool), missed)) < a.count && !s.fillsMinority(a, f.Services)
}

func (s Scope) aim(a *draft) (err error) {
	a.Services = nil
	if a.kind, err = fault.Lookup(a.Kind); err != nil {
		return err
	}
	if a.target, err = spec.ParseTarget(a.Target); err != nil {
		return err
	}
	a.target = a.target.Among(slices.AppendSeq(slices.Clone(s.Services), maps.Keys(s.Groups)))
	if err := s.watch(a); err != nil {
		return err
	}
	switch t := a.target; {
	case (t.IsLink() || t.OnClients()) && !a.kind.OnLinks:
		return fmt.Errorf("%s acts on services, not on a link", a.Kind)
	case t.OnClients() && s.Driven && !s.HasDrivers:
		return errors.New("the workload has no clients, and no driver runs from the project: " +
			"for commands that run in a service, name that service as the link's end")
	case t.IsRole() && !s.HasRoles:
		return errors.New("the client has no role query, so it cannot tell who leads")
	case t.IsLate():
		return nil
	case t.IsLink() && strings.ContainsAny(t.Name+t.Peer, ":("):
		return fmt.Errorf("a service or a group is called %s, so this is a link between services: "+
			"name one at each end, or rename it", spec.Clients)
	case t.IsLink() && t.Name == t.Peer:
		return errors.New("a link needs two services")
	case t.IsLink():
		a.pool, a.count = []string{t.Name, t.Peer}, 2
		for _, end := range a.pool {
			if group := s.Groups[end]; group != nil {
				return fmt.Errorf("a link joins two services, and %s is a group: name one of it, such as %s", end, group[0])
			} else if !slices.Contains(s.Services, end) {
				known := append(slices.Clone(s.Services), spec.Clients)
				return fmt.Errorf("no running service is called %q%s", end, suggest.For(end, known))
			}
		}
		return nil
	}
	if a.pool, err = s.pool(a.target); err != nil {
		return err
	}
	a.count = len(a.pool)
	switch a.target.Form {
	case spec.Minority:
		a.count = (len(a.pool) - 1) / 2
	case spec.Majority:
		a.count = len(a.pool)/2 + 1
	case spec.Any:
		a.count = a.target.Count
	}
	if a.count < 1 || a.count > len(a.pool) {
		return fmt.Errorf("there is no %s among %d services", a.target, len(a.pool))
	}
	return nil
}

func (s Scope) pool(t spec.Target) ([]string, error) {
	known := slices.Sorted(maps.Keys(s.Groups))
	switch {
	case t.Name == "":
		return s.Nodes, nil
	case s.Groups[t.Name] != nil:
		return s.Groups[t.Name], nil
	case t.Form != spec.Named:
		return nil, fmt.Errorf("no group is called %q%s", t.Name, suggest.For(t.Name, known))
	case slices.Contains(s.Services, t.Name):
		return []string{t.Name}, nil
	case t.Name == spec.Clients:
		return nil, errors.New("clients is one end of a link, whose other end is a service: write all<->clients")
	}
	words := []string{"minority", "majority", "all", string(spec.Leader), string(spec.Follower)}
	known = slices.Concat(s.Services, known, words)
	if slices.Contains(known, "role:"+t.Name) {
		return nil, fmt.Errorf("no service is called %q (did you mean %q?)", t.Name, "role:"+t.Name)
	}
	return nil, fmt.Errorf("no running service or group is called %q%s", t.Name, suggest.For(t.Name, known))
}

func (s Scope) choose(a *draft, all []*draft, rng *prng.Stream) error {
	free := slices.Clone(a.pool)
	for _, other := range all {
		apart := !a.Open() && (other.End <= a.Start || a.End <= other.Start)
		if a.kind.Holds == "" || other.kind.Holds != a.kind.Holds || apart {
			continue
		}
		held := s.Sharing.For(a.kind).Widen(other.Services)
		rest := slices.DeleteFunc(slices.Clone(free), func(name string) bool { return slices.Contains(held, name) })
		if len(rest) >= a.count {
			free = rest
		} else if !fault.Waits(a.Fault) && !fault.Waits(other.Fault) {
			// Where either begins on an event, the agent has them take turns.
			return fmt.Errorf("it overlaps %s on one service, whose %s both need", other.Fault, a.kind.Holds)
		}
	}
	free, err := s.changeable(a, all, free)
	if err := cmp.Or(s.checkDeclared(a), err); err != nil {
		return err
	}
	sharing := s.Sharing.For(a.kind)
	if a.count < len(free) {
		free = slices.Sorted(slices.Values(a.draw(rng, free, sharing)))
	}
	a.Services = sharing.Widen(free)
	if at := slices.Index(s.Declared.Actions, fault.ActionName(a.Fault)); at >= 0 {
		a.Action = new(s.Actions[at])
	}
	return s.check(a, sharing)
}
