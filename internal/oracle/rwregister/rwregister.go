// Package rwregister judges the rw-register model.
package rwregister

import (
	"errors"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/pkg/oracle"
)

// Oracle is this model's oracle.
var Oracle = definition.OfHistory("rw-register", check, "rw-register")

func check(definition.History, definition.Options) (oracle.Finding, error) {
	return oracle.Finding{}, errors.New("this model cannot be judged yet")
}
