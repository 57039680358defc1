package plan

import (
	"encoding/json"
	"fmt"

	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/pkg/schema"
)

// Fault is a fault whose target is not yet resolved, and where it was written.
type Fault struct {
	schema.Fault
	Place string
}

// ParseFault reads a fault that was written at place, such as "--fault".
func ParseFault(text, place string) (Fault, error) {
	f, err := fault.Parse(text)
	if err != nil {
		return Fault{}, schema.ConfigInvalid.Reason("%s: the fault %.200q: %v", place, text, err)
	}
	return Fault{f, place}, nil
}

// Errorf returns a configuration error about the fault.
func (f Fault) Errorf(format string, args ...any) schema.Reason {
	return schema.ConfigInvalid.Reason("%s: the fault %s: %s", f.Place, f.Fault, fmt.Sprintf(format, args...))
}

// MarshalJSON gives the fault's text, as the lock shows it.
func (f Fault) MarshalJSON() ([]byte, error) {
	return json.Marshal(fault.WithoutDefaults(f.Fault).String())
}
