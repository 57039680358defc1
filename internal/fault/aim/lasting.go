package aim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/fault"
)

// checkDeclared holds a fault to all the services on which it might fall, so that no seed or election decides.
func (s Scope) checkDeclared(a *draft) error {
	f := a.Fault
	if a.Open() && fault.ActionName(f) != "" && len(s.Actions) == 0 {
		return fmt.Errorf("this world holds no action: declare it under actions in thesis.yaml, "+
			"and list %s under the scenario's kinds", fault.RunsActions)
	}
	if f.Services = a.pool; a.target.IsRole() {
		f.Services = s.Nodes
	}
	return a.kind.CheckDeclared(f, s.Declared)
}

// changeable leaves out the services that a fault with a kept parameter would leave as they are, as far as a
// schedule tells. Of a scenario's faults, only the agent knows.
func (s Scope) changeable(a *draft, all []*draft, free []string) ([]string, error) {
	p, kept := a.kind.KeptParam()
	if !kept || a.Open() {
		return free, nil
	}
	needed := a.count
	if a.target.IsRole() {
		free, needed = s.Nodes, 1
	}
	wanted := a.Param(p.Name)
	left := slices.DeleteFunc(slices.Clone(free), func(service string) bool {
		before, after := a.neighbours(all, p, service)
		// A draw must also leave something for a later fault to do.
		return before == wanted || after == wanted && a.count < len(a.pool)
	})
	switch {
	case len(left) < needed:
		same := slices.DeleteFunc(slices.Clone(free), func(service string) bool { return slices.Contains(left, service) })
		return nil, fmt.Errorf("it would change nothing on %s, which has %s=%s without it", same[0], p.Name, wanted)
	case a.target.IsRole():
		return nil, nil
	}
	return left, nil
}

// neighbours returns the value that a service has when a fault begins, or "" if that is not known yet, and the one
// that the next fault which is known to fall on it gives it, if any.
func (a *draft) neighbours(all []*draft, p fault.Param, service string) (before, after string) {
	before = p.Initial
	all = slices.SortedStableFunc(slices.Values(all), func(a, b *draft) int { return cmp.Compare(a.Start, b.Start) })
	for _, other := range all {
		if other == a || other.Kind != a.Kind {
			continue
		}
		value, services := other.Param(p.Name), other.Services
		if services == nil && other.count == len(other.pool) {
			services = other.pool
		}
		switch falls := slices.Contains(services, service); {
		case other.Start > a.Start && falls:
			return before, value
		case falls:
			before = value
		case other.Start <= a.Start && services == nil && value != before:
			before = ""
		}
	}
	return before, ""
}
