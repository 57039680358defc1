package set

import (
	"encoding/json"
	"time"

	"github.com/thesis/thesis/internal/workload"
)

// The choices that are not the defaults.
const (
	forbid = "forbid"
	stays  = "stays"
)

var options = []workload.Option{
	{
		Name:           "duplicates",
		Usage:          "the `rule` for an element that a set holds twice: allow (the default) or forbid",
		Default:        "allow",
		Choices:        []string{"allow", forbid},
		MootWhenNative: "it stores a set so that no element can be there twice",
	},
	{
		Name:    "seen",
		Usage:   "the `rule` for an element that a read of a set has shown: may-vanish (the default) or stays",
		Default: "may-vanish",
		Choices: []string{"may-vanish", stays},
	},
	workload.Within,
}

// rules are the options of one world or history.
type rules struct {
	forbidsDuplicates, seenStays bool
	within                       time.Duration
}

func rulesOf(options json.RawMessage) rules {
	var o struct{ Duplicates, Seen string }
	_ = json.Unmarshal(options, &o)
	return rules{o.Duplicates == forbid, o.Seen == stays, workload.WithinOf(options)}
}
