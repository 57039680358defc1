package scaffold

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thesis/thesis/examples"
	"github.com/thesis/thesis/internal/agent/scenario"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/compose"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/script"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/pkg/schema"
)

// TypesFile tells editors what a scenario can call.
const TypesFile = "thesis.d.ts"

// Examples names the ready projects.
func Examples() (names []string) {
	entries, _ := examples.FS.ReadDir(".")
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// WriteExample writes a ready project into dir and locks it. It returns the paths, in dir, of what it wrote
// or, in a dry run, would write.
func WriteExample(dir, name string, dryRun bool) ([]string, error) {
	if !slices.Contains(Examples(), name) {
		return nil, schema.ConfigInvalid.Reason("--example: there is no example %q%s", name,
			suggest.For(name, Examples()))
	}
	files := map[string][]byte{}
	err := fs.WalkDir(examples.FS, name, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path[len(name)+1:]], err = examples.FS.ReadFile(path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	paths := append(slices.Sorted(maps.Keys(files)), lock.Path)
	if why, taken := alreadyThere(dir, append(slices.Clone(paths), "thesis.yml")...); taken {
		return nil, why.Try("name a new folder: thesis init --example %s -C %[1]s-test", name)
	}
	if _, err := lock.FindOracle(); err != nil || dryRun {
		return paths, err
	}
	if err := createAll(dir, files); err != nil {
		return nil, err
	}
	p, err := project.Load(dir)
	if err != nil {
		return nil, err
	}
	s, err := lock.Take(p)
	if err != nil {
		return nil, err
	}
	return paths, lock.Write(p.Dir, s.Relock(schema.Lock{}, "the "+name+" example, as thesis init wrote it"))
}

// WriteProposal writes, unless in a dry run, what Propose makes of the Compose files in dir.
// The refusal is why a run of what it wrote would not start yet.
func WriteProposal(ctx context.Context, dir string, dryRun bool) (p Proposal, refusal *schema.Reason, err error) {
	if why, taken := alreadyThere(dir, "thesis.yaml", "thesis.yml"); taken {
		return p, nil, why.Try("move it away to get a new proposal")
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return p, nil, err
	}
	if compose.Find(dir) == nil {
		const hint = "name the folder that has one with -C, or start from an example: thesis init --example %s"
		return p, nil, schema.ConfigInvalid.Reason("there is no compose.yaml or docker-compose.yml in %s", dir).
			Try(hint, strings.Join(Examples(), "|"))
	}
	if p, err = Propose(ctx, dir); err != nil || dryRun {
		return p, nil, err
	}
	if err := createAll(dir, p.Files); err != nil {
		return p, nil, schema.HostError.Reason("writing the project: %v", err)
	}
	written, err := project.Load(dir)
	if err == nil {
		_, err = compose.Load(ctx, written.ComposeOptions(written.Profiles[project.DefaultProfile]))
	}
	if err != nil {
		refusal = new(schema.ReasonOf(err, schema.ConfigInvalid))
	}
	return p, refusal, nil
}

// WriteTypes writes TypesFile into dir, unless in a dry run. It replaces only a file that begins as its own does, so
// that an upgrade can refresh it.
func WriteTypes(dir string, dryRun bool) error {
	path := filepath.Join(dir, TypesFile)
	info, err := os.Lstat(path)
	if !errors.Is(err, fs.ErrNotExist) && (err != nil || !info.Mode().IsRegular() || !isOurTypes(path)) {
		return schema.ConfigInvalid.Reason("%s is already there, and init did not write it", path).Try("move it away")
	}
	if dryRun {
		return nil
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(scenario.Declarations), 0o644))
}

func isOurTypes(path string) bool {
	raw, _ := os.ReadFile(path)
	text, _ := script.Text(raw)
	firstLine, _, _ := strings.Cut(scenario.Declarations, "\n")
	return strings.HasPrefix(text, firstLine)
}

// alreadyThere names the first of the paths that exists in dir.
func alreadyThere(dir string, paths ...string) (why schema.Reason, taken bool) {
	for _, path := range paths {
		path = filepath.Join(dir, path)
		if _, err := os.Lstat(path); err == nil {
			return schema.ConfigInvalid.Reason("%s is already there, and init overwrites nothing", path), true
		}
	}
	return why, false
}

// createAll writes the files in the order of their names. A proposal's thesis.yaml is then the last, so after a
// failure init can be run again.
func createAll(dir string, files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := create(filepath.Join(dir, name), files[name]); err != nil {
			return err
		}
	}
	return nil
}

// create overwrites nothing, and leaves no file behind unless it is whole.
func create(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(text)
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
