package corpus

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// State says whether anything still runs an attempt.
type State string

// The states. Unknown is an attempt whose lock could not be tested.
const (
	Running   State = "running"
	Abandoned State = "abandoned"
	Unknown   State = "unknown"
)

// State tests an attempt's locks. One that has ended, or never was, is Abandoned.
func (c *Corpus) State(attempt string) State {
	lock := c.existingLock(filepath.Base(attempt))
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		// With no lock file, only the folder's own lock can tell.
		lock = lockOn(c.path(liveDir, filepath.Base(attempt)))
		if free, err = lock.TryLock(); errors.Is(err, fs.ErrNotExist) {
			return Abandoned
		}
	}
	switch {
	case err != nil || lock.Unlock() != nil:
		return Unknown
	case free:
		return Abandoned
	default:
		return Running
	}
}

// IsLive reports whether an attempt of this project may still be running. Once
// false, it stays false.
func (c *Corpus) IsLive(attempt string) bool { return c.State(attempt) != Abandoned }

// Attempt is a run that has not been sealed.
type Attempt struct {
	Name  string `json:"attempt"`
	State State  `json:"state"`
	// Run has only its Attempt and Started if run.json cannot be read.
	Run schema.Run `json:"-"`
	Dir string     `json:"-"`
}

// Undecided returns why it cannot be told whether the attempt has ended, if its State is Unknown.
func (a Attempt) Undecided() error {
	if a.State != Unknown {
		return nil
	}
	name := liveDir + "/" + text.OneLine(a.Name)
	return schema.HostError.Reason("the lock of %s cannot be tested, so its run may be going on", name).
		Try("run clean where that run was started, as the user who started it")
}

// Attempts lists the folders under .live, oldest first.
func (c *Corpus) Attempts() ([]Attempt, error) {
	folders, err := readDir(c.path(liveDir))
	if err != nil {
		return nil, failed("listing live runs", err)
	}
	attempts := []Attempt{}
	for _, folder := range folders {
		a := Attempt{Name: folder.Name(), Dir: c.path(liveDir, folder.Name())}
		if !folder.IsDir() {
			continue
		}
		known := readDoc(filepath.Join(a.Dir, schema.RunFile), schema.RunSchema, &a.Run) == nil
		a.State = c.State(a.Name)
		// A run that sealed itself meanwhile has freed its lock too.
		info, err := os.Lstat(a.Dir)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, failed("listing live runs", err)
		}
		if !known {
			a.Run = schema.Run{Attempt: a.Name, Started: info.ModTime().UTC()}
		}
		attempts = append(attempts, a)
	}
	slices.SortStableFunc(attempts, func(a, b Attempt) int { return a.Run.Started.Compare(b.Run.Started) })
	return attempts, nil
}

func readDoc(path, version string, v any) error {
	data, err := readDocument(path)
	if err != nil {
		return err
	}
	return schema.Decode(data, version, v)
}

var worldPattern = regexp.MustCompile(`^world-\d{4,}$`)

// Verdict is what an abandoned run is sealed with. It is never a PASS; a world
// that was judged keeps its outcome, so one that failed makes it a FAIL.
func (a Attempt) Verdict() (schema.RunVerdict, error) {
	v := schema.RunVerdict{
		Profile: a.Run.Profile, Seed: a.Run.Seed, Planned: a.Run.Planned, Lock: a.Run.Lock, System: a.Run.System,
		Shard:   a.Run.Shard,
		Reasons: []schema.Reason{schema.RunAbandoned.Reason("the run's process ended before it sealed its evidence")},
	}
	folders, err := os.ReadDir(a.Dir)
	for _, folder := range folders {
		if !folder.IsDir() || !worldPattern.MatchString(folder.Name()) {
			continue
		}
		var result schema.Result
		if readDoc(filepath.Join(a.Dir, folder.Name(), schema.ResultFile), schema.ResultSchema, &result) != nil {
			plan, _ := measure(a.Dir, folder.Name()+"/"+schema.WorldFile) // A world may have no plan yet.
			result.Outcome = schema.Outcome{World: plan.SHA256, Reasons: []schema.Reason{
				schema.RunAbandoned.Reason("the run's process ended before this world was judged"),
			}}
		}
		result.Name = folder.Name()
		v.Verdict, v.Worlds = schema.Worst(v.Verdict, result.Verdict), append(v.Worlds, result.Outcome)
	}
	return v, failed("reading "+a.Dir, err)
}

// Unsealed lists the attempts, named .live/ATTEMPT, as the runs that they would be if they ended now.
func (c *Corpus) Unsealed() (runs []Entry, _ error) {
	attempts, err := c.Attempts()
	for _, a := range attempts {
		v, err := a.Verdict()
		if err != nil && exists(a.Dir) {
			return nil, err
		}
		row := sealedRow(a.Run, v, schema.Digest{})
		runs = append(runs, Entry{ID: liveDir + "/" + a.Name, Attempt: a.Name, Summary: row.Summary})
	}
	return runs, err
}

// SealAbandoned seals what a dead run left, and returns the bundle's id.
func (o *Owner) SealAbandoned(a Attempt) (string, error) {
	if o.IsLive(a.Name) {
		return "", schema.HostError.Reason("the run in %s may still be going", a.Dir).Try("wait for it to end")
	}
	v, err := a.Verdict()
	if err != nil {
		return "", err
	}
	l := &Live{&claim{corpus: o.Corpus, name: a.Name, lock: o.lockFile(a.Name)}, a.Run}
	if err := o.makeSealable(l); err != nil {
		return "", failed("sealing "+a.Dir, err)
	}
	id, _, err := l.Seal(v)
	return id, err
}

// makeSealable makes a dead run's folder fit to seal, and loses no byte of it.
func (o *Owner) makeSealable(l *Live) error {
	if err := os.MkdirAll(l.Scratch(), 0o700); err != nil {
		return err
	}
	err := walkFiles(l.Dir(), func(rel string, entry fs.DirEntry) error {
		path := filepath.Join(l.Dir(), rel)
		if !entry.Type().IsRegular() || !safePath(rel) {
			return o.discard(path)
		}
		plain, packed := strings.CutSuffix(path, packedSuffix)
		broken := rel == schema.RunFile && l.run.Schema == ""
		// Beside its plain file, a packed one is unfinished and will be made again.
		if packed && (!packable(plain) || !exists(plain)) {
			_, err := measure(l.Dir(), rel)
			broken = err != nil && damageOf(rel, err).Kind == Changed
		}
		if broken {
			return os.Rename(path, path+".broken")
		}
		return nil
	})
	if err != nil || l.run.Schema != "" {
		return err
	}
	l.run.Schema = schema.RunSchema
	return l.writeDoc(filepath.Join(l.Dir(), schema.RunFile), l.run)
}

// discard moves something that is in the way into the trash.
func (o *Owner) discard(path string) error {
	return move(path, o.path(trashDir, filepath.Base(path)+"."+randomName()))
}

var attemptPattern = regexp.MustCompile(`^[0-9a-f]{16}$`)

// Leftovers lists the scratch folders and lock files of dead commands, relative
// to Dir. None of them is evidence.
func (c *Corpus) Leftovers() ([]string, error) {
	names := []string{}
	for _, dir := range []string{scratchDir, locksDir} {
		entries, err := readDir(c.path(dir))
		if err != nil {
			return nil, failed("listing leftovers", err)
		}
		for _, entry := range entries {
			name := entry.Name()
			inUse := dir == locksDir && (!attemptPattern.MatchString(name) || exists(c.path(liveDir, name)))
			if !inUse && !c.IsLive(name) {
				names = append(names, dir+"/"+name)
			}
		}
	}
	return names, nil
}

// RemoveLeftovers removes all that Leftovers lists, and returns the list.
func (o *Owner) RemoveLeftovers() (names []string, err error) {
	// Under this lock no run is between making its lock file and locking it.
	err = o.locked(func() error {
		if names, err = o.Leftovers(); err != nil {
			return err
		}
		for _, name := range names {
			if err := os.RemoveAll(o.path(name)); err != nil {
				return err
			}
		}
		return nil
	})
	return names, failed("removing leftovers", err)
}
