package verdict

import (
	"time"

	"github.com/thesis/thesis/pkg/schema"
)

// bootSource tells what the boot waited for, and what it went on without. It changes no verdict.
type bootSource struct{}

func (bootSource) examine(w facts, found *findings) {
	for _, e := range w.Events {
		switch e.Type {
		case schema.EventHealthWaited:
			found.note("health-waited", 1, "the boot waited %s for Docker's schedule of the health check of %s, "+
				"since %s. A shorter healthcheck.interval shortens that wait",
				time.Duration(e.Figures["duration"]).Round(100*time.Millisecond), e.Service, e.Message)
		case schema.EventStartedEarly:
			found.note("started-early", 1, "%s. That was not held against it, and it was started again at "+
				"Docker's time. To spare it the first start, %s", e.Message, e.Hint)
		case schema.EventPassedOver:
			found.warn("passed-over", "%s, and the world went on, since no service requires it", e.Message)
		}
	}
}
