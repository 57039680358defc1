package scaffold

import (
	"fmt"
	"slices"
)

// The seconds that a fault lasts, and those from its start to the next one's.
const faultLength, faultSpacing = 1, 3

// strike gives each service behind the door a fault, one after another. Those with a replica go first, so that no
// outage is still being recovered from when their windows are judged.
func (d *draft) strike(door, behind stack) {
	targets := behind.with(app, proxy, store)
	if targets == nil {
		targets = door
		d.guess("faults", "%s seems to depend on no other service, so the fault falls on itself", and(door.names()))
	} else {
		// A worker may take up what the driver caused, and use services that no call from the door leads to.
		d.MustReach = !slices.ContainsFunc(targets.with(app), func(s *service) bool { return s.port == 0 })
		outcome := "is INCONCLUSIVE"
		if !d.MustReach {
			outcome += ", or a warning if other traffic meets it"
		}
		d.guess("faults", "%s seems to depend on %s: a fault on a service that the driver's calls never reach %s, "+
			"so give the driver work that does, or take that fault out",
			and(door.names()), and(targets.names()), outcome)
	}
	replicated := targets.where((*service).hasReplica)
	single := targets.where(func(s *service) bool { return !replicated.has(s) })
	for _, s := range slices.Concat(replicated, single) {
		d.Faults = append(d.Faults, s.fault(len(d.Faults)))
	}
	if single != nil {
		d.guess("faults", "outage=true says that nothing need succeed without %s, "+
			"for which there seems to be no replica", and(single.names()))
	}
	tools := behind.with(tool)
	for i, s := range tools {
		d.Spared = append(d.Spared, s.fault(len(d.Faults)+i))
	}
	if tools != nil {
		d.guess("faults", "a fault on %s is only a comment, since few requests reach such a tool", and(tools.names()))
	}
	d.Crash = door[0].fault(0)
	// The default of ten minutes is enough for five faults in each world.
	if len(d.Faults) > 5 {
		d.Budget = 2 * len(d.Faults)
	}
}

// patience is how many seconds a driver goes on trying, since a run that exits with an error is a FAIL even in an
// outage. It covers the default time to recover and, as one fault may begin before the last is recovered from, the
// default time for which each further window may be held.
func (d *draft) patience() int { return 60 + 20*(len(d.Faults)-1) }

// hasReplica is false of two stores that are twins: they are a primary and its standby, or two databases.
func (s *service) hasReplica() bool {
	copies := len(s.twins.replicas())
	return copies > 2 || copies > 1 && s.role != store
}

// fault spells the nth fault, from 0.
func (s *service) fault(n int) string {
	form, target := "proc.kill(%s)@%ds..%ds", s.Name
	// A kill would lose what a job has put there.
	if s.role == store && s.Volatile {
		form = "proc.pause(%s)@%ds..%ds"
	}
	if len(s.Replicas) > 1 {
		target = s.Replicas[0]
	}
	if !s.hasReplica() {
		target += ", outage=true"
	}
	start := 1 + n*faultSpacing
	return fmt.Sprintf(form, target, start, start+faultLength)
}
