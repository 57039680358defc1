package scaffold

import (
	"io/fs"
	"maps"
	"slices"

	"github.com/thesis/thesis/examples"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/pkg/schema"
)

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
