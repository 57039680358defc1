package corpus

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/thesis/thesis/pkg/schema"
)

// TrashEntry is one entry of the trash.
type TrashEntry struct {
	Name string `json:"name"`
	// Run is set if it is a run, or with Slim, a run's logs and histories.
	Run  string `json:"run,omitempty"`
	Slim bool   `json:"slim,omitempty"`
	Size Size   `json:"size"`

	// late is the row that the journal needs before this may go.
	late *schema.JournalRow
}

// SweepPlan is what a sweep will do.
type SweepPlan struct {
	Delete []TrashEntry `json:"delete"`
	// Kept are runs that were pinned or cited after they were pruned, or have
	// since become the last witness of a bug.
	Kept []Kept `json:"kept"`
	// Forget are runs whose folders someone deleted, by id or as .live/ATTEMPT.
	// They are recorded as swept.
	Forget []string `json:"forget"`
	Freed  Size     `json:"freed"`
}

// PlanSweep lists the trash, and changes nothing.
func (c *Corpus) PlanSweep(ctx context.Context) (*SweepPlan, error) {
	x, err := c.Index()
	if err != nil {
		return nil, err
	}
	wanted, err := c.wanted(ctx)
	if err != nil {
		return nil, err
	}
	plan := &SweepPlan{Delete: []TrashEntry{}, Kept: []Kept{}, Forget: []string{}}
	late := map[string]*schema.JournalRow{}
	for _, e := range x.Runs {
		if guard, _ := wanted.guard(e.ID); e.Place == Lost && guard == "" {
			plan.Forget = append(plan.Forget, e.ID)
		} else if !e.journaled && e.Summary != nil {
			late[e.ID] = new(e.lateRow())
		}
	}
	vanished, err := c.Vanished()
	if err != nil {
		return nil, err
	}
	plan.Forget = append(plan.Forget, vanished...)
	witnesses := c.trashedWitnesses(x)
	trash, err := c.trash()
	if err != nil {
		return nil, failed("listing the trash", err)
	}
	for _, entry := range trash {
		item := TrashEntry{Name: entry.Name()}
		name, begun := strings.CutSuffix(item.Name, sweepingSuffix)
		if id, slim := strings.CutSuffix(name, slimSuffix); entry.IsDir() && idPattern.MatchString(id) {
			item.Run, item.Slim = id, slim
		}
		if guard, detail := wanted.guard(item.Run); guard != "" && !begun {
			plan.Kept = append(plan.Kept, Kept{item.Run, guard, detail})
			continue
		}
		if bugs := witnesses[item.Run]; bugs != nil && !begun {
			plan.Kept = append(plan.Kept, Kept{item.Run, LastWitness, strings.Join(bugs, ", ")})
			continue
		}
		if !item.Slim && !begun {
			item.late = late[item.Run]
		}
		item.Size, _ = sizeOf(c.path(trashDir, item.Name), nil) // Deleting it will say what is wrong.
		plan.Delete, plan.Freed = append(plan.Delete, item), plan.Freed+item.Size
	}
	return plan, nil
}

// trashedWitnesses returns the bugs that no stored run shows whole any more, by
// the runs that would if they were restored.
func (c *Corpus) trashedWitnesses(x *Index) map[string][]string {
	var pruned, stored []Entry
	for _, e := range slices.SortedStableFunc(slices.Values(x.Runs), byStart) {
		if e.Place == Trashed || e.Place == Stored && exists(c.path(trashDir, e.ID+slimSuffix)) {
			pruned = append(pruned, e)
		} else if e.Place == Stored {
			stored = append(stored, e)
		}
	}
	return lastWitnesses(append(pruned, stored...), func(e Entry) bool {
		dir := ""
		if e.Place == Trashed {
			dir = trashDir
		}
		b, d := c.open(dir, e.ID)
		return d == nil && len(b.Verify()) == 0 && (!b.Slim() || b.canFill(c.path(trashDir, e.ID+slimSuffix)))
	})
}

// Sweep carries out a plan that was made under this Owner. It is the only code
// that deletes evidence, and it can reach nothing outside the trash.
//
// A run is renamed, emptied, journaled and only then removed: it is never seen
// half deleted, and a full disk has room for the row by the time it is written.
func (o *Owner) Sweep(ctx context.Context, plan *SweepPlan) error {
	trash, err := os.OpenRoot(o.path(trashDir))
	if err != nil {
		return failed("sweeping", err)
	}
	defer func() { _ = trash.Close() }()
	// Runs that need a row come last, after others have made room for it; what
	// an earlier sweep began comes first, which frees its name.
	order := slices.Clone(plan.Delete)
	slices.SortStableFunc(order, func(a, b TrashEntry) int { return a.rank() - b.rank() })
	for _, item := range order {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := o.sweep(trash, item); err != nil {
			return failed("sweeping "+item.Name, err)
		}
	}
	var rows []schema.JournalRow
	for _, id := range plan.Forget {
		row := schema.JournalRow{Event: schema.JournalSwept, Run: id}
		if attempt, unsealed := strings.CutPrefix(id, liveDir+"/"); unsealed {
			row.Run, row.Attempt = "", attempt
		}
		rows = append(rows, row)
	}
	return failed("sweeping", o.record(rows...))
}

func (item TrashEntry) rank() int {
	switch {
	case item.Run == "" || strings.HasSuffix(item.Name, sweepingSuffix):
		return 0
	case item.late == nil:
		return 1
	default:
		return 2
	}
}

func (o *Owner) sweep(trash *os.Root, item TrashEntry) error {
	if item.Run == "" {
		return trash.RemoveAll(item.Name)
	}
	if item.late != nil {
		if err := o.record(*item.late); err != nil {
			return err
		}
	}
	renamed := strings.TrimSuffix(item.Name, sweepingSuffix) + sweepingSuffix
	if renamed != item.Name {
		if err := trash.Rename(item.Name, renamed); err != nil {
			return err
		}
		if err := syncPath(trash.Name()); err != nil {
			return err
		}
	}
	entries, err := fs.ReadDir(trash.FS(), renamed)
	for _, entry := range entries {
		err = errors.Join(err, trash.RemoveAll(renamed+"/"+entry.Name()))
	}
	if err != nil {
		return err
	}
	// With no room for the row, the empty folder stands in for it until the next sweep.
	if err := o.record(schema.JournalRow{Event: schema.JournalSwept, Run: item.Run, Slim: item.Slim}); diskFull(err) {
		return nil
	} else if err != nil {
		return err
	}
	return trash.Remove(renamed)
}
