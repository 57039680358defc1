package log

import (
	"encoding/json"
	"time"

	"github.com/thesis/thesis/internal/workload"
)

// allow is the choice that is not the default.
const allow = "allow"

var options = []workload.Option{
	{
		Name:    "duplicates",
		Usage:   "the `rule` for a value that a log holds at two offsets: forbid (the default) or allow",
		Default: "forbid",
		Choices: []string{"forbid", allow},
	},
	workload.Within,
}

// rules are the options of one world or history.
type rules struct {
	allowsDuplicates bool
	within           time.Duration
}

func rulesOf(options json.RawMessage) rules {
	var o struct{ Duplicates string }
	_ = json.Unmarshal(options, &o)
	return rules{o.Duplicates == allow, workload.WithinOf(options)}
}
