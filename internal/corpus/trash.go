package corpus

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/thesis/thesis/pkg/schema"
)

// Prune carries out a plan that was made under this Owner. It only renames.
func (o *Owner) Prune(ctx context.Context, plan *Plan) (err error) {
	var rows []schema.JournalRow
	defer func() {
		synced := errors.Join(syncPath(o.path(trashDir)), syncPath(o.dir), o.note(rows...))
		err = errors.Join(err, failed("pruning", synced))
	}()
	take := o.moveToTrash
	if plan.Policy.Slim {
		take = o.slim
	}
	for _, run := range plan.Take {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := take(run.ID); err != nil {
			return failed("pruning "+run.ID, err)
		}
		rows = append(rows, schema.JournalRow{Event: schema.JournalTrashed, Run: run.ID, Slim: plan.Policy.Slim})
	}
	return nil
}

func (o *Owner) moveToTrash(id string) error {
	to := o.path(trashDir, id)
	if exists(to) {
		if err := o.discard(to); err != nil {
			return err
		}
	}
	return os.Rename(o.path(id), to)
}

// slim marks the files before it moves them: a marked file may be present or
// not, so the bundle verifies at every step.
func (o *Owner) slim(id string) error {
	b, d := o.open(id)
	if d != nil {
		return d.Reason(id)
	}
	if err := o.mark(b, true); err != nil {
		return err
	}
	return o.moveMarked(b, id, filepath.Join(trashDir, id+slimSuffix))
}

// mark rewrites the manifest with its logs and histories removed, or not.
func (o *Owner) mark(b *Bundle, removed bool) error {
	for i, f := range b.Manifest.Files {
		b.Manifest.Files[i].Removed = removed && slimmable(f.Path)
	}
	data, err := schema.Canonical(b.Manifest)
	if err != nil {
		return err
	}
	if err := replaceFile(filepath.Join(b.Dir, schema.ManifestFile), data, o.path(scratchDir)); err != nil {
		return err
	}
	return syncPath(b.Dir)
}

// moveMarked moves each removed file of b that is in from. Both folders are
// relative to the runs folder, which no link can lead out of.
func (o *Owner) moveMarked(b *Bundle, from, to string) error {
	root, err := os.OpenRoot(o.dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, f := range b.Manifest.Files {
		if !f.Removed || !exists(o.path(from, f.Path)) {
			continue
		}
		target := filepath.Join(to, f.Path)
		if err := root.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return err
		}
		if err := root.Rename(filepath.Join(from, f.Path), target); err != nil {
			return err
		}
	}
	if !exists(o.path(to)) {
		return nil
	}
	return syncTree(o.path(to))
}

// Restoration is what restoring a run does.
type Restoration struct {
	ID string `json:"run"`
	// Run says that its folder comes out of the trash, and Files that its logs
	// and histories do. With neither, it is already in place.
	Run   bool `json:"restores_run"`
	Files bool `json:"restores_files"`
	// Slim says that its logs and histories cannot come back.
	Slim bool `json:"stays_slim"`
}

// PlanRestore finds what the trash has of each named run, and changes nothing.
// A run that is named twice is planned once.
func (c *Corpus) PlanRestore(names ...string) (plan []Restoration, _ error) {
	x, err := c.Index()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		e, err := x.Resolve(name)
		if err != nil {
			return nil, err
		}
		r, err := c.restoration(e)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(plan, r) {
			plan = append(plan, r)
		}
	}
	return plan, nil
}

func (c *Corpus) restoration(e Entry) (Restoration, error) {
	r := Restoration{ID: e.ID, Run: e.Place == Trashed}
	dir := ""
	switch e.Place {
	case Swept:
		return r, e.Available()
	case Lost:
		return r, Damage{".", Missing, "it is not in the trash either"}.Reason(e.ID)
	case Trashed:
		dir = trashDir
	case Stored:
	}
	if b, d := c.open(dir, e.ID); d == nil && b.Slim() {
		r.Files = b.canFill(c.path(trashDir, e.ID+slimSuffix))
		r.Slim = !r.Files
	}
	if r.Slim && !r.Run {
		return r, schema.EvidenceRemoved.Reason("the logs and histories of %s are no longer whole in the trash", e.ID).
			Try("import a copy, if one was exported")
	}
	return r, nil
}

// canFill reports whether each removed file is sound, in dir or else in the bundle.
func (b *Bundle) canFill(dir string) bool {
	return !slices.ContainsFunc(b.Manifest.Files, func(f schema.ManifestEntry) bool {
		from := dir
		if !exists(filepath.Join(dir, f.Path)) {
			from = b.Dir
		}
		return f.Removed && copyChecked(io.Discard, from, f) != nil
	})
}

// Restore carries out what PlanRestore found under this Owner.
func (o *Owner) Restore(r Restoration) error {
	return failed("restoring "+r.ID, o.restore(r))
}

func (o *Owner) restore(r Restoration) error {
	if r.Run {
		if err := move(o.path(trashDir, r.ID), o.path(r.ID)); err != nil {
			return err
		}
		if err := o.note(schema.JournalRow{Event: schema.JournalRestored, Run: r.ID}); err != nil {
			return err
		}
	}
	if !r.Files {
		return nil
	}
	from := filepath.Join(trashDir, r.ID+slimSuffix)
	if err := o.fill(r.ID, from); err != nil {
		return err
	}
	removeEmpty(o.path(from))
	return nil
}

// fill undoes slim, in the opposite order, with files that have been checked.
func (o *Owner) fill(id, from string) error {
	b, d := o.open(id)
	if d != nil {
		return d.Reason(id)
	}
	if err := o.moveMarked(b, from, id); err != nil {
		return err
	}
	if err := o.mark(b, false); err != nil {
		return err
	}
	return o.note(schema.JournalRow{Event: schema.JournalRestored, Run: id, Slim: true})
}

// removeEmpty removes the folders under dir that hold no file. What it leaves is
// in the trash already.
func removeEmpty(dir string) {
	var folders []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			folders = append(folders, path)
		}
		return err
	})
	for _, folder := range slices.Backward(folders) {
		_ = os.Remove(folder)
	}
}
