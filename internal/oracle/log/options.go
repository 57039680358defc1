package log

import (
	"fmt"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/due"
)

// allow is the choice that is not the default.
const allow = "allow"

type options struct {
	definition.Options
	Duplicates string     `json:"duplicates"`
	Within     due.Within `json:"within"`
}

// Validate refuses a choice that does not exist.
func (o options) Validate() error {
	if o.Duplicates != "" && o.Duplicates != "forbid" && o.Duplicates != allow {
		return fmt.Errorf("duplicates is forbid or allow, not %.40q", o.Duplicates)
	}
	return o.Options.Validate()
}
