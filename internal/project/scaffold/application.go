package scaffold

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// application is the part of a draft that only an application has.
type application struct {
	Setup   []string
	Command command
	// Door and Database are for the examples of promises: SERVICE:PORT, and a service that runs PostgreSQL, if any.
	Door, Database string
	// Success and Latency are those of the SLO.
	Success, Latency string
	// Spared are faults to be written as comments.
	Spared []string
	// MustReach makes it INCONCLUSIVE that the driver's calls never reach the target of a fault.
	MustReach bool
	// Budget is in minutes, or 0 where the default will do.
	Budget int
}

// command is the driver.
type command struct {
	Run []string
	// Script has the lines of the shell script that runs a suite.
	Script []string
	At     string
	// Env holds the variables by which a suite is told where the door is.
	Env map[string]string
	// Parallel is 0 for a suite, whose runs may not bear each other.
	Parallel int
}

const sloName = "it keeps serving"

// proposeApplication drives the likeliest of doors, and strikes what that one needs.
func (d *draft) proposeApplication(all, doors stack) {
	door := doors[0].twins
	d.Kind, d.Nodes, d.Port = Application, door.replicas(), cmp.Or(doors[0].port, unknownPort)
	d.Door = fmt.Sprintf("%s:%d", doors[0].Replicas[0], d.Port)
	d.explainDoor(door, doors)
	behind := door.reach()
	for _, s := range slices.Backward(behind) {
		if s.product.name == "postgres" && s.role == store {
			d.Database = s.Replicas[0]
		}
	}
	d.strike(door, behind)
	called := doors[:1:1]
	if !d.driveWithSuite(all, doors[0]) {
		// A driver that waited for a killed replica would not see whether the others stand in for it.
		called = append(called, doors.where(func(s *service) bool {
			return s.publishes() && !door.has(s) && (!behind.has(s) || !s.hasReplica())
		})...)
		d.driveWithRequests(called)
	}
	others := doors.where(func(s *service) bool {
		return !door.has(s) && !behind.has(s) && s.publishes() == doors[0].publishes()
	})
	if others != nil && len(called) > 1 {
		d.guess("nodes", "%s could be a front door too: the driver calls it, but no fault is aimed behind it",
			and(others.names()))
	} else if others != nil {
		d.guess("nodes", "%s could be a front door too, and is not called", and(others.names()))
	}
	d.Promises = []string{sloName}
	d.guess("promises", "%s of the driver's runs must succeed within %s, except in an outage: "+
		"that is loose, so tighten it, and add promises about your data", d.Success, d.Latency)
}

func (d *draft) explainDoor(door, doors stack) {
	first := doors[0]
	var why []string
	switch {
	case first.publishes():
		why = append(why, "it publishes a port")
	case first.port != 0:
		why = append(why, fmt.Sprintf("it publishes no port, but seems to listen on %d", first.port))
	default:
		why = append(why, fmt.Sprintf("it has a server's name, though nothing names its port, so %d stands in", d.Port))
	}
	if first.callers(doors) == nil {
		why = append(why, "no other server depends on it")
	}
	d.guess("nodes", "this seems to be an application whose front door is %s: %s", and(door.names()),
		strings.Join(why, ", and "))
}
