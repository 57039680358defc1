package set

import (
	"fmt"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/due"
)

// The choices that are not the defaults.
const (
	forbid = "forbid"
	stays  = "stays"
)

type options struct {
	definition.Options
	Duplicates string     `json:"duplicates"`
	Seen       string     `json:"seen"`
	Within     due.Within `json:"within"`
}

// Validate refuses a choice that does not exist.
func (o options) Validate() error {
	switch {
	case o.Duplicates != "" && o.Duplicates != "allow" && o.Duplicates != forbid:
		return fmt.Errorf("duplicates is allow or forbid, not %.40q", o.Duplicates)
	case o.Seen != "" && o.Seen != "may-vanish" && o.Seen != stays:
		return fmt.Errorf("seen is may-vanish or stays, not %.40q", o.Seen)
	}
	return o.Options.Validate()
}
