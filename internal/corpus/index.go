package corpus

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/pkg/schema"
)

// Place says where a sealed run is now.
type Place string

// The places. A run is Lost if its folder is gone though it was never pruned.
const (
	Stored  Place = "stored"
	Trashed Place = "trashed"
	Swept   Place = "swept"
	Lost    Place = "lost"
)

// In the trash, beside whole bundles, are the files that slimming took from a
// run, and whatever a sweep has begun to delete.
const (
	slimSuffix     = ".slim"
	sweepingSuffix = ".sweeping"
)

// Entry is a run that was sealed here or imported.
type Entry struct {
	ID      string `json:"run"`
	Attempt string `json:"attempt,omitempty"`
	Place   Place  `json:"place"`
	// Summary is nil for a folder that has no row in the journal and is too
	// damaged to open.
	*schema.Summary

	sealed    time.Time
	journaled bool
}

// Pruned reports whether the run was put in the trash, swept since or not.
func (e Entry) Pruned() bool { return e.Place == Trashed || e.Place == Swept }

// Index is the journal reconciled with the folders.
type Index struct {
	// Runs has each run once, in the order of their sealing.
	Runs []Entry
	// Torn counts the lines of the journal that are not rows.
	Torn int
	// unsealed are the attempts that started, and are neither among Runs nor forgotten.
	unsealed map[string]bool
}

// Index reads the journal and lists the folders. The folders say where a run
// is, and a bundle that the journal lacks speaks for itself. It takes no lock:
// see Share.
func (c *Corpus) Index() (*Index, error) {
	x, err := c.index()
	return x, failed("reading the corpus", err)
}

func (c *Corpus) index() (*Index, error) {
	x := &Index{unsealed: map[string]bool{}}
	at := map[string]int{}
	var clock time.Time
	var err error
	// The journal is read first because a seal writes it last.
	x.Torn, err = c.readJournal(func(row schema.JournalRow) {
		i, known := at[row.Run]
		switch {
		case row.Event == schema.JournalStarted:
			x.unsealed[row.Attempt] = true
		case row.Event == schema.JournalSwept && row.Run == "":
			delete(x.unsealed, row.Attempt)
		case !known && row.Event == schema.JournalSealed && row.Summary != nil && idPattern.MatchString(row.Run):
			if !row.Late {
				// Row order decides, even if the host's clock was set back.
				clock = slices.MaxFunc([]time.Time{clock, row.Time}, time.Time.Compare)
				row.Time = clock
			}
			delete(x.unsealed, row.Attempt)
			at[row.Run] = len(x.Runs)
			x.Runs = append(x.Runs, Entry{row.Run, row.Attempt, Lost, row.Summary, row.Time, true})
		case !known || row.Slim:
		case row.Event == schema.JournalTrashed, row.Event == schema.JournalSwept:
			x.Runs[i].Place = Swept
		case row.Event == schema.JournalRestored, row.Event == schema.JournalSealed:
			x.Runs[i].Place = Lost
		}
	})
	if err != nil {
		return nil, err
	}
	found := func(id string, place Place, dir string) {
		i, known := at[id]
		if !known {
			i, at[id] = len(x.Runs), len(x.Runs)
			x.Runs = append(x.Runs, c.unjournaled(dir, id))
			delete(x.unsealed, x.Runs[i].Attempt)
		}
		x.Runs[i].Place = place
	}
	trash, err := c.trash()
	if err != nil {
		return nil, err
	}
	for _, entry := range trash {
		id, sweeping := strings.CutSuffix(entry.Name(), sweepingSuffix)
		if i, known := at[id]; sweeping && known && x.Runs[i].Place == Lost {
			x.Runs[i].Place = Swept
		} else if !sweeping && idPattern.MatchString(id) {
			found(id, Trashed, trashDir)
		}
	}
	folders, err := readDir(c.dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range folders {
		// A misnamed folder is listed too, so that it shows as damage.
		if name := entry.Name(); idPattern.MatchString(name) || entry.IsDir() && strings.HasPrefix(name, "r_") {
			found(name, Stored, "")
		}
	}
	slices.SortStableFunc(x.Runs, func(a, b Entry) int { return a.sealed.Compare(b.sealed) })
	return x, nil
}

// Vanished names, as .live/ATTEMPT, the runs of which only the journal's row for
// their start is left.
func (c *Corpus) Vanished() (names []string, err error) {
	x, err := c.Index()
	if err != nil {
		return nil, err
	}
	ended := slices.DeleteFunc(slices.Sorted(maps.Keys(x.unsealed)), func(attempt string) bool {
		return !attemptPattern.MatchString(attempt) || c.IsLive(attempt) || exists(c.path(liveDir, attempt))
	})
	if len(ended) == 0 {
		return nil, nil
	}
	// One may have sealed itself since the first reading.
	if x, err = c.Index(); err != nil {
		return nil, err
	}
	for _, attempt := range ended {
		if x.unsealed[attempt] {
			names = append(names, liveDir+"/"+attempt)
		}
	}
	return names, nil
}

// trash lists the trash, and refuses one that is a link.
func (c *Corpus) trash() ([]fs.DirEntry, error) {
	if !exists(c.path(trashDir)) {
		return nil, nil
	}
	if err := realDir(c.path(trashDir)); err != nil {
		return nil, err
	}
	return readDir(c.path(trashDir))
}

func (c *Corpus) unjournaled(dir, id string) Entry {
	b, d := c.open(dir, id)
	if d != nil {
		return Entry{ID: id}
	}
	return Entry{ID: id, Attempt: b.Run.Attempt, Summary: b.row().Summary, sealed: b.Run.Started.UTC()}
}

// lateRow is the row that the journal lacks for this run.
func (e Entry) lateRow() schema.JournalRow {
	return schema.JournalRow{Event: schema.JournalSealed, Time: e.sealed, Attempt: e.Attempt, Run: e.ID, Late: true, Summary: e.Summary}
}
