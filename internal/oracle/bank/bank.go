// Package bank judges the bank model.
package bank

import (
	"errors"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/pkg/oracle"
)

// Oracle is this model's oracle.
var Oracle = definition.OfHistory("bank", check, "bank")

func check(definition.History, definition.Options) (oracle.Finding, error) {
	return oracle.Finding{}, errors.New("this model cannot be judged yet")
}
