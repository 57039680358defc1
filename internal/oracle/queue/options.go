package queue

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/due"
)

// The choices of delivery.
const (
	atLeastOnce = "at-least-once"
	exactlyOnce = "exactly-once"
	atMostOnce  = "at-most-once"
)

type options struct {
	definition.Options
	Delivery string     `json:"delivery"`
	Within   due.Within `json:"within"`
}

// Validate refuses a choice that does not exist.
func (o options) Validate() error {
	if !slices.Contains([]string{"", atLeastOnce, exactlyOnce, atMostOnce}, o.Delivery) {
		return fmt.Errorf("delivery is %s, %s or %s, not %.40q", atLeastOnce, exactlyOnce, atMostOnce, o.Delivery)
	}
	return o.Options.Validate()
}

func (o options) forbidsLosses() bool { return o.Delivery != atMostOnce }

func (o options) forbidsDuplicates() bool {
	return o.Delivery == exactlyOnce || o.Delivery == atMostOnce
}

// fate is what became of an element that the drain did not find. Under within, the drain waits no longer than that.
func (o options) fate() string {
	if o.Within > 0 {
		return "lost or overdue"
	}
	return "lost"
}
