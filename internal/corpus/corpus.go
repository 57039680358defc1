// Package corpus keeps a project's evidence: sealed bundles, the journal that
// outlives them, and the trash between the two.
//
// Every change is a rename or a one-line append, ordered so that a process may
// die at any point. docs/corpus.md states the order and who locks what.
package corpus

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/thesis/thesis/pkg/schema"
)

// The entries of the runs folder, beside the bundles.
const (
	journalFile = "journal.jsonl"
	liveDir     = ".live"
	trashDir    = ".trash"
	locksDir    = ".locks"
	scratchDir  = ".scratch"
)

// Corpus is the evidence of one project. It holds no state but its place, so
// any number of goroutines and processes may use one at once.
type Corpus struct {
	project string
	dir     string
}

// Open returns the corpus of a project. It touches nothing.
func Open(projectDir string) *Corpus {
	if abs, err := filepath.Abs(projectDir); err == nil {
		projectDir = abs
	}
	return &Corpus{project: projectDir, dir: filepath.Join(projectDir, ".prothesis", "runs")}
}

// Dir is the folder that holds the runs.
func (c *Corpus) Dir() string { return c.dir }

func (c *Corpus) path(elem ...string) string {
	return filepath.Join(c.dir, filepath.Join(elem...))
}

// prepare makes the folders that a writer needs, and refuses one that is a link.
func (c *Corpus) prepare() error {
	if err := os.MkdirAll(c.dir, 0o777); err != nil {
		return err
	}
	if info, err := os.Lstat(c.path(".gitignore")); err != nil || info.Mode().IsRegular() && info.Size() == 0 {
		// A full disk must not stop the commands that free it.
		if err := os.WriteFile(c.path(".gitignore"), []byte("*\n"), 0o666); err != nil && !diskFull(err) {
			return err
		}
	}
	for _, name := range []string{locksDir, liveDir, trashDir, scratchDir} {
		if err := os.Mkdir(c.path(name), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if err := realDir(c.path(name)); err != nil {
			return err
		}
	}
	for _, name := range []string{gateLock, tidyLock} {
		if path := c.path(locksDir, name); !exists(path) {
			if err := os.WriteFile(path, nil, 0o666); err != nil {
				return err
			}
		}
	}
	return nil
}

var idPattern = regexp.MustCompile(`^r_\d{4}_\d\d_\d\d_[0-9a-f]{12}$`)

func runID(started time.Time, bundle schema.Digest) string {
	return started.UTC().Format("r_2006_01_02_") + bundle.Short()
}

func diskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// failed gives an error of the operating system its reason code, and says what
// was being done. It keeps nil, and a code that was already chosen.
func failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	code := schema.HostError
	if diskFull(err) {
		code = schema.HostDiskFull
	}
	return schema.ReasonOf(fmt.Errorf("%s: %w", doing, err), code)
}
