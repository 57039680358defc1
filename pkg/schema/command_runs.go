package schema

import (
	"fmt"

	"github.com/thesis/thesis/pkg/oracle"
)

// The events of a world that runs commands.
const (
	// EventCommandStart: the run numbered Figures["run"] began. Message is its command's name, Kind the sort of
	// that command, and Service where it runs, if in one. CommandsLog had LogOffset bytes.
	EventCommandStart oracle.EventType = "command-start"
	// EventCommandEnd: that run ended, with the same fields. Code is a RunOutcome, which Hint tells in words.
	EventCommandEnd oracle.EventType = "command-end"
	// EventTraffic: since Fault took effect, each of its services was sent as many packets as Figures say.
	// For a link, only those from its other end count. So does each request that was then awaiting its answer.
	EventTraffic oracle.EventType = "traffic"
	// EventFaultMet: one of the services of Fault has just been sent its first traffic since that took effect.
	EventFaultMet oracle.EventType = "fault-met"
	// EventDriverTraffic: since Fault took effect, the drivers sent Figures["packets"] to any service. It is
	// absent if one runs in a node, whose own traffic cannot be told from the driver's.
	EventDriverTraffic oracle.EventType = "driver-traffic"
	// EventBackgroundTraffic: since Fault took effect on Service, only Services have sent it data, and no chain of
	// calls has led from a driver to any of them. With no Services, it takes back the one before it.
	EventBackgroundTraffic oracle.EventType = "background-traffic"
	// EventListening: Service, which has no health check and was taken to be ready, has only now begun to listen on
	// the ports in Message.
	EventListening oracle.EventType = "listening"
	// EventStopping: a fault is about to signal Service. That fault's own event follows once Service has ended.
	EventStopping oracle.EventType = "stopping"
	// EventUnusedPorts: Service was taken to be ready, though it did not listen on the declared ports in Message.
	EventUnusedPorts oracle.EventType = "unused-ports"
	// EventUnwatchedFiles: a command could have looked for a file that is not locked with thesis none the wiser.
	// Message says why.
	EventUnwatchedFiles oracle.EventType = "unwatched-files"
)

// The sorts of command of the commands workload.
const (
	DriverCommand = "driver"
	SetupCommand  = "setup"
)

// CommandsLog names the log of all that a world's commands print. Each line begins with the RunPrefix of its run.
const CommandsLog = "thesis-commands"

// RunPrefix begins each line that a run printed.
func RunPrefix(run int64) string { return fmt.Sprintf("[run %d] ", run) }

// RunOutcome is how one run of a command ended.
type RunOutcome string

// The outcomes. Only RunFailed can be a violation.
const (
	RunPassed RunOutcome = "passed"
	// RunFailed: it ended by itself, and not with status 0.
	RunFailed RunOutcome = "failed"
	// RunKilled: a fault ended the service in which it ran.
	RunKilled RunOutcome = "killed"
	// RunStopped: thesis ended it, or the whole world.
	RunStopped  RunOutcome = "stopped"
	RunTimedOut RunOutcome = "timed-out"
	// RunNotStarted: its program could not be started.
	RunNotStarted RunOutcome = "not-started"
	// RunLost: the host killed it, or the backend lost sight of it.
	RunLost RunOutcome = "lost"
)

// Code returns the reason for which a run of some kind of command keeps its world from a PASS, or "" if it does not.
// A driver that failed has none: that is a violation.
func (o RunOutcome) Code(kind string) Code {
	switch {
	case o == RunPassed, o == RunStopped:
		return ""
	case o == RunNotStarted:
		return CommandNotStarted
	case o == RunTimedOut:
		return CommandTimeout
	case o != RunFailed && o != RunKilled:
		return CommandLost
	case kind == SetupCommand:
		return SetupFailed
	}
	return ""
}

// Reasons that concern a command.
var (
	CommandNotStarted = define("command.not_started", Inconclusive,
		"A command could not be started, or needs a file that is not locked.",
		"see that its program and the interpreter on its first line exist where it runs, and may be executed")
	CommandTimeout = define("command.timeout", Inconclusive,
		"A command was still running when its `timeout` ran out.",
		"give the calls that it makes a timeout of their own, or raise its `timeout`")
	CommandLost = define("command.lost", Inconclusive,
		"A command was ended by a SIGKILL that no fault sent, or thesis lost sight of it.",
		"see whether the host or the command's service ran out of memory")
	CommandFaulted = define("command.faulted", Inconclusive,
		"A command failed while a fault was on the service in which it ran, so the system may not be to blame.",
		"run it from the project, or in a service that no fault falls on")
	CommandOverheld = define("command.overheld", Inconclusive,
		"A command failed after thesis had held a fault for longer than was planned, so the system may not be to blame.",
		"aim the fault only at services that are sent traffic while it lasts, or plan it to last longer")
	CommandEarly = define("command.early", Inconclusive,
		"A command failed in a run that began before a service with no health check listened.",
		"give that service a healthcheck")
	SetupFailed = define("command.setup", Inconclusive,
		"A step of the workload's `setup` failed.", "read its output in logs/thesis-commands.log")
	FloorRuns = define("floor.runs", Inconclusive,
		"A driver never ran to its end.", "read logs/thesis-commands.log")
	FloorDrivers = define("floor.drivers", Inconclusive,
		"For part of a fault's window, no driver was at work.",
		"run a driver from the project, or in a service that no fault falls on")
	FloorTraffic = define("floor.traffic", Inconclusive,
		"Nothing was sent to a service while a fault was on it.",
		"aim the fault at a service that the drivers use or, if they are slow to get there, raise timeouts.window")
)
