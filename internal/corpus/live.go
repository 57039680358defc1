package corpus

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/pkg/schema"
)

// Live is a run whose bundle is still being written. It holds the run's lock
// until it is sealed or its process ends.
type Live struct {
	claim *claim
	run   schema.Run
}

// Begin starts a bundle. It gives run its Attempt, and its Schema and start time
// if it has none.
func (c *Corpus) Begin(ctx context.Context, run schema.Run) (*Live, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := c.prepare(); err != nil {
		return nil, failed("starting the run's bundle", err)
	}
	cl, err := c.newClaim()
	if err != nil {
		return nil, failed("starting the run's bundle", err)
	}
	if run.Started.IsZero() {
		run.Started = time.Now()
	}
	run.Schema, run.Attempt, run.Started = schema.RunSchema, cl.name, run.Started.UTC()
	l := &Live{cl, run}
	if err := l.appear(); err != nil {
		cl.release()
		return nil, failed("starting the run's bundle", err)
	}
	return l, nil
}

// appear moves the folder into view with run.json already in it.
func (l *Live) appear() error {
	staged := filepath.Join(l.Scratch(), "bundle")
	if err := l.writeDoc(filepath.Join(staged, schema.RunFile), l.run); err != nil {
		return err
	}
	// Not every file system can lock a folder; State allows for that.
	l.claim.folder = lockOn(staged)
	_, _ = l.claim.folder.TryRLock()
	if err := l.claim.corpus.record(schema.JournalRow{Event: schema.JournalStarted, Attempt: l.Attempt()}); err != nil {
		return err
	}
	return os.Rename(staged, l.Dir())
}

// Attempt names the run until it is sealed.
func (l *Live) Attempt() string { return l.claim.name }

// Dir is the folder that will become the bundle.
func (l *Live) Dir() string { return l.claim.corpus.path(liveDir, l.Attempt()) }

// Scratch is a private folder that is never sealed, and goes when the run is.
func (l *Live) Scratch() string { return l.claim.scratch() }

// WriteDoc writes v as canonical JSON, whole or not at all, at a path relative to Dir.
func (l *Live) WriteDoc(rel string, v any) error {
	if !filepath.IsLocal(rel) {
		return schema.InternalError.Reason("%s is outside the bundle", rel)
	}
	return failed("writing "+rel, l.writeDoc(filepath.Join(l.Dir(), rel), v))
}

func (l *Live) writeDoc(path string, v any) error {
	data, err := schema.Canonical(v)
	if err != nil {
		return schema.InternalError.Reason("%v", err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return replaceFile(path, data, l.Scratch())
}

// Pack compresses the histories, logs and answers of a finished world, whose
// folder is given whole or relative to Dir. Different worlds may be packed at once.
func (l *Live) Pack(worldDir string) error {
	if !filepath.IsAbs(worldDir) {
		worldDir = filepath.Join(l.Dir(), worldDir)
	}
	return failed("compressing "+filepath.Base(worldDir), packTree(worldDir))
}

// Seal turns the folder into a bundle, and returns its id and place. It ends the
// run even if it fails: the folder is then left for Clean.
func (l *Live) Seal(v schema.RunVerdict) (id, dir string, err error) {
	defer l.claim.release()
	if id, err = l.seal(v); err != nil {
		return "", "", failed("sealing "+l.Dir(), err)
	}
	return id, l.claim.corpus.path(id), nil
}

func (l *Live) seal(v schema.RunVerdict) (string, error) {
	v.Schema, v.Run, v.ExitCode = schema.VerdictSchema, "", v.Verdict.ExitCode()
	if v.Worlds == nil {
		v.Worlds = []schema.Outcome{}
	}
	if err := packTree(l.Dir()); err != nil {
		return "", err
	}
	if err := l.writeDoc(filepath.Join(l.Dir(), schema.VerdictFile), v); err != nil {
		return "", err
	}
	manifest, err := manifestOf(l.Dir())
	if err != nil {
		return "", err
	}
	if err := l.writeDoc(filepath.Join(l.Dir(), schema.ManifestFile), manifest); err != nil {
		return "", err
	}
	return l.claim.corpus.publish(l.Dir(), sealedRow(l.run, v, manifest.BundleSHA))
}

// manifestOf makes the manifest of a folder from what is on disk.
func manifestOf(dir string) (schema.Manifest, error) {
	var files []schema.ManifestEntry
	err := walkFiles(dir, func(rel string, _ fs.DirEntry) error {
		if rel == schema.ManifestFile {
			return nil
		}
		entry, err := measure(dir, rel)
		if err != nil {
			return fmt.Errorf("%s: %w", rel, err)
		}
		if !safePath(rel) {
			return fmt.Errorf("%q cannot be the name of a file in a bundle", rel)
		}
		files = append(files, entry)
		return nil
	})
	slices.SortFunc(files, func(a, b schema.ManifestEntry) int { return strings.Compare(a.Path, b.Path) })
	return schema.Manifest{Schema: schema.ManifestSchema, Files: files, BundleSHA: schema.BundleSHA(files)}, err
}

// publish moves a finished bundle into the corpus, and journals it.
func (c *Corpus) publish(dir string, row schema.JournalRow) (string, error) {
	if err := syncTree(dir); err != nil {
		return "", err
	}
	return row.Run, c.locked(func() error {
		if err := move(dir, c.path(row.Run)); err != nil {
			return err
		}
		// The rename is the commit. Readers count a bundle that has no row, and
		// Sweep writes the row before it deletes one.
		_ = c.append(row)
		return nil
	})
}
