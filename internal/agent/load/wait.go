package load

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	clients "github.com/thesis/thesis/internal/client/all"
	"github.com/thesis/thesis/internal/stall"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// Unless within is set, work is taken for lost once none has shown for so long. A native client's
	// writes are done when they are acknowledged, so after the markers little can still be on its way.
	patience       = 5 * time.Second
	nativePatience = time.Second
	// steadyFor is how long the keys that lagged must go on showing all of their work.
	steadyFor = time.Second
	// The pause between two rounds of reads is a tenth of the wait so far, within these bounds.
	shortestPause = 25 * time.Millisecond
	longestPause  = time.Second
	// notable is the shortest wait that is worth telling of.
	notable = 250 * time.Millisecond
)

// wait is the time between the load and the final reads.
type wait struct {
	*Load
	// accumulator is nil if the workload has no work that could show late.
	accumulator workload.Accumulator
	// within is the user's promise, or 0.
	within time.Duration
	began  time.Time
	// views holds each node's view of each key.
	views   [][]*view
	markers markers
	// unsettled says why the system has not settled yet.
	unsettled error
	// lagged says that some round found it unsettled or lacking.
	lagged bool
	// due runs out when whatever is still lacking is taken for lost.
	due       *stall.Timeout
	cancelDue context.CancelFunc
}

func (l *Load) newWait(reads []workload.Request) *wait {
	w := &wait{
		Load: l, within: l.within(), began: time.Now(),
		unsettled: errors.New("it was not asked"), cancelDue: func() {},
	}
	w.accumulator, _ = l.Generator.(workload.Accumulator)
	for range l.world.Nodes {
		views := make([]*view, len(reads))
		for i, read := range reads {
			views[i] = &view{read: read}
		}
		w.views = append(w.views, views)
	}
	return w
}

// run returns when all work has shown, or when what has not is overdue. Otherwise the time
// runs out or ctx ends, and no read may be final.
func (w *wait) run(ctx context.Context) (ready bool) {
	limit, cancel := w.rec.WithTimeout(ctx, max(w.world.Timeouts.Recover, w.within))
	defer cancel()
	w.recount()
	w.renew(ctx)
	defer func() { w.cancelDue() }()
	// shown is when all work was seen, if it has been in sight ever since.
	var shown time.Time
	for ctx.Err() == nil {
		// Only reads that begin after a time has run out can tell what the system did in it.
		due, overdue, timeUp := w.due, w.due.Err() != nil, limit.Err() != nil
		w.round(ctx, !shown.IsZero())
		lacking, renewed := w.lacking(), w.due != due
		pause := min(max(time.Since(w.began)/10, shortestPause), longestPause)
		if lacking > 0 {
			shown = time.Time{}
		} else if shown.IsZero() {
			if shown = time.Now(); w.within > 0 {
				w.rec.Met(w.due, "the last acknowledged write")
			}
		}
		switch {
		case ctx.Err() != nil:
		case lacking == 0 && w.unsettled == nil:
			if !w.any(hasLagged) || time.Since(shown) >= steadyFor || overdue && !renewed {
				w.tell(shown, 0)
				return true
			}
			pause = steadyFor / 10
		case lacking > 0 && overdue && !renewed && (w.unsettled == nil || w.within > 0):
			w.tell(time.Now(), lacking)
			return true
		case timeUp && (w.unsettled != nil && (lacking == 0 || w.within == 0) || renewed && w.within == 0):
			w.giveUp()
			return false
		default:
			w.lagged = true
		}
		if w.due.Err() == nil {
			cluster.Sleep(w.due, pause)
		} else if overdue {
			cluster.Sleep(ctx, pause)
		}
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		w.giveUp()
	}
	return false
}

// round sees whether the system has settled, and reads the keys that lack work or, to confirm, those that did.
func (w *wait) round(ctx context.Context, confirming bool) {
	wanted := func(v *view) bool { return v.lacks > 0 || confirming && hasLagged(v) }
	if w.unsettled != nil {
		err := w.hasOneLeader(ctx)
		if err == nil {
			err = w.hasCaughtUp(ctx, &w.markers)
		}
		switch {
		case err == nil:
			// What it showed while it was unsettled may since have been dropped.
			w.unsettled, wanted = nil, func(v *view) bool { return v.owed > 0 }
		case ctx.Err() == nil:
			w.unsettled = err
		}
	}
	// A promise holds even if the system never settles.
	if w.accumulator == nil || w.unsettled != nil && w.within == 0 {
		return
	}
	progress := make([]bool, len(w.views))
	w.atEachNode(func(node int) {
		views := slices.DeleteFunc(slices.Clone(w.views[node]), func(v *view) bool { return v.unserved || !wanted(v) })
		progress[node] = w.look(ctx, node, views, w.accumulator)
	})
	// Work of unknown outcome that has just been seen has its own time to show everywhere.
	if w.recount() || w.within == 0 && slices.Contains(progress, true) {
		w.renew(ctx)
	}
}

// renew gives the lacking work its time afresh.
func (w *wait) renew(ctx context.Context) {
	allowed := patience
	if kind, _ := clients.Lookup(w.world.Client.Type); kind.Native {
		allowed = nativePatience
	}
	w.cancelDue()
	w.due, w.cancelDue = w.rec.WithTimeout(ctx, cmp.Or(w.within, allowed))
}

// recount reports whether more work is owed than before.
func (w *wait) recount() (grew bool) {
	for _, v := range slices.Concat(w.views...) {
		grew = w.accumulator != nil && v.recount(w.accumulator) || grew
	}
	return grew
}

func hasLagged(v *view) bool { return v.fewest > 0 }

func (w *wait) any(is func(*view) bool) bool {
	return slices.ContainsFunc(slices.Concat(w.views...), is)
}

// lacking counts the work that is missing at the node that lacks the most of each key.
func (w *wait) lacking() (total int) {
	for key := range w.views[0] {
		most := 0
		for _, views := range w.views {
			most = max(most, views[key].lacks)
		}
		total += most
	}
	return total
}

// tell records how long the wait took, unless nothing was promised and nothing lagged.
func (w *wait) tell(end time.Time, lacking int) {
	took := end.Sub(w.began).Truncate(time.Microsecond)
	if w.accumulator != nil && (w.within > 0 || w.lagged && took >= notable) {
		w.rec.Event(oracle.Event{Type: oracle.EventWaited, Figures: map[string]int64{
			"duration": int64(took), "lacking": int64(lacking), "limit": int64(w.due.Limit), "within": int64(w.within),
		}})
	}
}

func (w *wait) giveUp() {
	limit := max(w.world.Timeouts.Recover, w.within)
	why := schema.FloorFinalReads.Reason("no final read was made, since the system did not settle in %s: %v",
		limit, w.unsettled)
	if w.unsettled == nil {
		why = schema.FloorFinalReads.Reason(
			"no final read was made, since work was still showing after %s, and %d acknowledged writes had yet to",
			limit, w.lacking())
	}
	hint := "read the nodes' logs, or raise timeouts.recover"
	if w.kind.TakesWithin() && w.within == 0 {
		hint += "; with workload.within, work that takes longer than that to show is a FAIL"
	}
	w.rec.Problem(why.Try("%s", hint))
}
