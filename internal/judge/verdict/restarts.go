package verdict

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// restartSource counts the exits for which a restart policy answered, and holds that each came between the first
// fault's start and recovery, by which its service had been started again. It also tells of hooks that failed.
type restartSource struct{}

// restarted is the exits of one service for which its policy answered.
type restarted struct {
	first oracle.Event
	count int64
	node  bool
	// longest is the longest delay, and down is set from an exit until the next start.
	longest time.Duration
	down    bool
	// started is the time of its last start, and watched how long it was seen to run from then on.
	started, watched int64
	watching         bool
}

func (restartSource) examine(w facts, found *findings) {
	all := map[string]*restarted{}
	var faulted, recovered bool
	var lack error
	for _, e := range w.Events {
		for name, r := range all {
			r.watch(name, e)
		}
		switch r := all[e.Service]; {
		case e.Type == oracle.EventCalmEnd:
			faulted = true
		case e.Type == oracle.EventRecovered:
			recovered = true
		case e.Type == schema.EventHookFailed:
			found.warn("hook-failed", "%s; the world went on without it", e.Message)
		case e.Exit != nil && e.Exit.Cause == schema.CauseRestart:
			if r == nil {
				r = &restarted{first: e}
				all[e.Service] = r
			}
			if r.count, r.down = r.count+1, true; !faulted || recovered {
				lack = fmt.Errorf("%s exited when no fault could explain it", e.Service)
			}
		case r == nil:
		case e.Type == schema.EventRestartDue:
			r.node, r.longest = e.Code != "", max(r.longest, time.Duration(e.Figures["delay"]))
		case e.Type == oracle.EventStart && !recovered:
			r.down = false
		}
	}
	counts := figures{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		r := all[name]
		counts[name] = r.count
		if found.note("restarts", r.count, "%s", r.told()); r.down && lack == nil {
			lack = fmt.Errorf("%s exited, and was not started again before recovery", name)
		}
	}
	if len(all) > 0 {
		found.add("restarts", "each service that exited under a fault was started again before recovery", counts,
			schema.WorldNotRecovered, lack)
	}
}

// watch follows the last life of a service, up to its exit or the teardown.
func (r *restarted) watch(service string, e oracle.Event) {
	if e.Type == oracle.EventStart && e.Service == service {
		r.started, r.watched, r.watching = e.Time, 0, true
	} else if r.watching {
		r.watched = max(r.watched, e.Time-r.started)
		r.watching = e.Phase != oracle.PhaseTeardown && (e.Exit == nil || e.Service != service)
	}
}

func (r *restarted) told() string {
	allowed, how := "its restart policy allows", "it exited with status %d at %s, and waited %s"
	if r.node {
		allowed = "its restart policy and may_exit allow"
	}
	if r.count > 1 {
		how = "it first exited with status %d at %s, and waited up to %s"
	}
	how += "; it was seen to stay up for %s after its last start (to watch it for longer, raise duration)"
	return fmt.Sprintf("%s was restarted %s, as %s: "+how, r.first.Service, text.Plural(r.count, "time"), allowed,
		r.first.Exit.Status, brief(time.Duration(r.first.Time)), r.longest,
		time.Duration(r.watched).Truncate(100*time.Millisecond))
}

// exitedByItself reports whether a restart policy answered for some exit of a service.
func exitedByItself(w facts, service string) bool {
	return slices.ContainsFunc(w.Events, func(e oracle.Event) bool {
		return e.Service == service && e.Exit != nil && e.Exit.Cause == schema.CauseRestart
	})
}

// withExitHint adds to a crash what the agent knew of why no restart policy answered for it.
func withExitHint(w facts, f schema.Finding) schema.Finding { return explained(f, w.Problems()) }

func explained(f schema.Finding, problems []schema.Reason) schema.Finding {
	if f.Oracle != "no-crash" || len(f.Witness.Events) == 0 {
		return f
	}
	for _, why := range problems {
		usual := schema.NodeExited.Reason("").Hint
		if why.Code == schema.NodeExited && why.Node == f.Witness.Events[0].Service && why.Hint != usual {
			if why.Fault != "" { // The oracle sees only that the exit was not the one asked for.
				f.Message = why.Message + "."
			}
			f.Message += " Try: " + why.Hint + "."
		}
	}
	return f
}
