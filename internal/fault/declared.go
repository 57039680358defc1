package fault

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/pkg/schema"
)

// Declared is what a project has named for its faults to use.
type Declared struct {
	// Actions are the names under actions in thesis.yaml.
	Actions []string
	// Versions holds, by service, the names under x-thesis.versions.
	Versions map[string][]string
}

// Offers reports whether a project has declared what the kind needs, for some service.
func (k Kind) Offers(d Declared) bool {
	return !slices.ContainsFunc(k.Params, func(p Param) bool { return p.Offered != nil && len(p.Offered(d, nil)) == 0 })
}

// CheckDeclared refuses a fault that names something which the project has not declared for its services.
func (k Kind) CheckDeclared(f schema.Fault, d Declared) error {
	for _, p := range k.Params {
		if p.Offered == nil {
			continue
		}
		value, offered := f.Param(p.Name), p.Offered(d, f.Services)
		if p.Initial != "" {
			offered = append(offered, p.Initial)
		}
		if !slices.Contains(offered, value) {
			return fmt.Errorf("%s=%s is not declared%s: it must be %s", p.Name, value, suggest.For(value, offered), p.Summary)
		}
	}
	return nil
}

// KeptParam returns the parameter whose value a target keeps after the heal, if the kind has one.
func (k Kind) KeptParam() (Param, bool) {
	for _, p := range k.Params {
		if p.Initial != "" {
			return p, true
		}
	}
	return Param{}, false
}
