package schema

import "github.com/thesis/thesis/pkg/oracle"

// The events of a health check that passes before Docker would have run it.
const (
	// EventHealthEarly: such a pass of Service's has not counted for a second, for the reason in Message. The wait
	// may add up to Figures["limit"] nanoseconds to the boot's timeout.
	EventHealthEarly oracle.EventType = "health-early"
	// EventHealthWaited: Service was never seen to finish starting, for the reason in Message, so its check counted
	// only at Docker's time. That made the boot wait Figures["duration"] nanoseconds.
	EventHealthWaited oracle.EventType = "health-waited"
	// EventStartedEarly: Service was started on such a pass and failed, as Message tells. It is started again at
	// Docker's time, which may add up to Figures["limit"] nanoseconds to the boot's timeout.
	EventStartedEarly oracle.EventType = "started-early"
)

// EventPassedOver: Service is a job that failed, or stayed unhealthy, as Message tells. The boot went on, since every
// service that waits for it says `required: false`.
const EventPassedOver oracle.EventType = "passed-over"
