package schema

import "github.com/thesis/thesis/pkg/oracle"

// CauseRestart is that of an exit for which the service's restart policy answers: it came by itself, with a status and
// no panic, between the first fault's start and recovery.
const CauseRestart oracle.ExitCause = "restart"

// The events of a service's lifecycle.
const (
	// EventRestartDue: the restart policy is to start Service again after Figures["delay"] nanoseconds. Code is
	// "may_exit" if it is a node.
	EventRestartDue oracle.EventType = "restart-due"
	// EventHookFailed: a hook of Service failed after the boot, as Message tells. Kind is its key in Compose.
	EventHookFailed oracle.EventType = "hook-failed"
)

// RestartDelayed keeps the growing delay of a restart policy from breaking a promise of recovery.
var RestartDelayed = define("restart.delayed", Inconclusive,
	"The system recovered later than promised, by no more than a restart policy's delay.",
	"shorten the fault, raise require.recovery, or have the service retry in place of exiting")
