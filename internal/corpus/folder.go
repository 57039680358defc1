package corpus

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// Examined is a verified run, from the corpus or from outside it.
type Examined struct {
	ID string
	// Bundle is nil if it is too damaged to open.
	Bundle *Bundle
	Damage []Damage
}

// ExamineNamed verifies a run of the corpus, or else an export or the bundle in some other folder, such as one
// that a pipeline kept. It calls use while the bundle can be read.
func (c *Corpus) ExamineNamed(name string, use func(Examined) error) error {
	if strings.HasSuffix(name, ".tar.zst") {
		dir, err := os.MkdirTemp("", "thesis-report-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if name, err = extractFile(name, dir); err != nil {
			return err
		}
	}
	e, err := c.Resolve(name)
	if err == nil {
		err = e.Available()
	}
	run := Examined{ID: e.ID}
	if isBundle(name) && (err != nil || !SameFile(name, c.path(e.ID))) {
		run.ID, run.Bundle, run.Damage, err = examineFolder(name)
	} else if err == nil {
		run.Bundle, run.Damage = c.Examine(e, Thorough)
	}
	if err != nil {
		return err
	}
	return use(run)
}

// extractFile returns the folder, under dir, of the bundle in an exported run.
func extractFile(file, dir string) (string, error) {
	in, err := os.Open(file)
	if err != nil {
		return "", schema.ConfigInvalid.Reason("%v", err)
	}
	defer in.Close()
	b, err := Extract(in, dir, DefaultImportLimit)
	if err != nil {
		return "", fmt.Errorf("%s: %w", text.OneLine(file), err)
	}
	return b.Dir, nil
}

// CutWorld parts RUN/WORLD, however a shell completed it.
func CutWorld(name string) (run, world string) {
	name = strings.TrimSuffix(strings.TrimRight(filepath.ToSlash(name), "/"), "/"+schema.WorldFile)
	if i := strings.LastIndexByte(name, '/'); i > 0 && strings.HasPrefix(name[i+1:], "world-") && !isBundle(name) {
		return name[:i], name[i+1:]
	}
	return name, ""
}

// AmongEvidence reports whether dir, an absolute path without links, is in a bundle or in the runs of any project.
func AmongEvidence(dir string) bool {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		sealed := isBundle(dir) && exists(filepath.Join(dir, schema.VerdictFile))
		if sealed || strings.HasSuffix(filepath.ToSlash(dir), "/.prothesis/runs") {
			return true
		}
	}
	return false
}

func isBundle(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, schema.ManifestFile))
	return err == nil
}

// SameFile reports whether two paths lead to one file that exists.
func SameFile(a, b string) bool {
	one, errA := os.Stat(a)
	other, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(one, other)
}

// examineFolder is Examine for a bundle outside any corpus. A folder that has
// the name of a run must hold that run.
func examineFolder(dir string) (id string, b *Bundle, damage []Damage, err error) {
	if dir, err = filepath.Abs(dir); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", nil, nil, failed("finding the bundle", err)
	}
	b = &Bundle{ID: filepath.Base(dir), Dir: dir}
	if d := b.load(); d != nil {
		return b.ID, nil, []Damage{*d}, nil
	}
	if idPattern.MatchString(b.ID) && b.ID != b.Verdict.Run {
		return b.ID, nil, []Damage{{".", Changed, "it holds the bundle of " + b.Verdict.Run}}, nil
	}
	b.ID = b.Verdict.Run
	return b.ID, b, b.Verify(), nil
}
