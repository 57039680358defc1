package queue

import (
	"encoding/json"
	"time"

	"github.com/thesis/thesis/internal/workload"
)

// The choices of delivery.
const (
	atLeastOnce = "at-least-once"
	exactlyOnce = "exactly-once"
	atMostOnce  = "at-most-once"
)

var options = []workload.Option{
	{
		Name:    "delivery",
		Usage:   "a queue's `promise`: at-least-once (the default), exactly-once or at-most-once",
		Default: atLeastOnce,
		Choices: []string{atLeastOnce, exactlyOnce, atMostOnce},
	},
	workload.Within,
}

// rules are the options of one world or history.
type rules struct {
	forbidsLosses, forbidsDuplicates bool
	within                           time.Duration
}

func rulesOf(options json.RawMessage) rules {
	o := struct{ Delivery string }{atLeastOnce}
	_ = json.Unmarshal(options, &o)
	return rules{o.Delivery != atMostOnce, o.Delivery != atLeastOnce, workload.WithinOf(options)}
}
