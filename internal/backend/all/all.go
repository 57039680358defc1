// Package all is the table of backends.
package all

import (
	"slices"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/backend/docker"
	"github.com/thesis/thesis/internal/backend/embedded"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/pkg/schema"
)

// Backends lists every backend, in the order in which they are preferred as the default.
var Backends = []backend.Definition{
	embedded.Definition,
	docker.Definition,
}

// InPods is the backend that runs worlds inside a Kubernetes pod.
var InPods = embedded.Definition

// Names lists the backends' names.
func Names() (names []string) {
	for _, b := range Backends {
		names = append(names, b.Name)
	}
	return names
}

// Lookup returns the backend of that name.
func Lookup(name string) (backend.Definition, error) {
	if i := slices.Index(Names(), name); i >= 0 {
		return Backends[i], nil
	}
	guess := suggest.For(name, slices.Sorted(slices.Values(Names())))
	return backend.Definition{}, schema.ConfigInvalid.Reason("--backend: unknown backend %q%s", name, guess)
}

// Roles lists the roles of every backend.
func Roles() []child.Role {
	roles := []child.Role{backend.Subject}
	for _, b := range Backends {
		roles = append(roles, b.Roles...)
	}
	return roles
}
