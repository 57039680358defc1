package hunt

import "github.com/thesis/thesis/pkg/schema"

// overrides reports whether a fault may change again what an earlier one has left on a service for good. A search
// does that to none: the second may change nothing, or be a downgrade, which few systems promise to survive.
func overrides(later, earlier schema.Fault) bool {
	return kindOf(later).Rolls && later.Kind == earlier.Kind && mayShare(later, earlier)
}
