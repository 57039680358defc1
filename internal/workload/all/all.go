// Package all is the table of workloads.
package all

import (
	"fmt"

	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/listappend"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/internal/workload/set"
)

// Types lists the workloads.
var Types = []workload.Type{
	register.Type,
	set.Type,
	listappend.Type,
}

// Lookup finds a workload by name.
func Lookup(name string) (workload.Type, error) {
	names := make([]string, len(Types))
	for i, t := range Types {
		if t.Name == name {
			return t, nil
		}
		names[i] = t.Name
	}
	return workload.Type{}, fmt.Errorf("unknown workload type %q%s", name, suggest.For(name, names))
}

// JudgedBy finds the workload whose oracle has a name.
func JudgedBy(oracle string) (workload.Type, bool) {
	for _, t := range Types {
		if t.Oracle == oracle {
			return t, true
		}
	}
	return workload.Type{}, false
}

// OptionOwners gives, by the name of each option, the workloads that have it.
func OptionOwners() map[string][]workload.Type {
	owners := map[string][]workload.Type{}
	for _, t := range Types {
		for _, o := range t.Options {
			owners[o.Name] = append(owners[o.Name], t)
		}
	}
	return owners
}
