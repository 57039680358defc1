package cli

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/examples"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/pkg/schema"
)

var _ = register(func(a *app) *cobra.Command {
	var example string
	var types, dryRun bool
	cmd := &cobra.Command{
		Use:     "init [--example NAME | --types]",
		Short:   "Start a project, beside a Compose file or from an example",
		Example: "  thesis init\n  thesis init --example etcd -C etcd-test\n  thesis init --types",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if types && cmd.Flags().Changed("example") {
				return schema.ConfigInvalid.Reason("--types and --example cannot be given together").Try("run init once with each")
			} else if types {
				return a.initTypes(dryRun)
			} else if cmd.Flags().Changed("example") {
				return a.initExample(example, dryRun)
			}
			return a.initBeside(cmd.Context(), dryRun)
		},
	}
	cmd.Flags().StringVar(&example, "example", "", "write a ready, locked project with this `name`")
	cmd.Flags().BoolVar(&types, "types", false, "write only "+typesFile+", which tells editors what a scenario can call")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the files, and write nothing")
	return cmd
})

func exampleNames() (names []string) {
	entries, _ := examples.FS.ReadDir(".")
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func exampleFiles(name string) (map[string][]byte, error) {
	if !slices.Contains(exampleNames(), name) {
		return nil, schema.ConfigInvalid.Reason("--example: there is no example %q%s", name, suggest.For(name, exampleNames()))
	}
	files := map[string][]byte{}
	return files, fs.WalkDir(examples.FS, name, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path[len(name)+1:]], err = examples.FS.ReadFile(path)
		}
		return err
	})
}

func (a *app) initExample(name string, dryRun bool) error {
	files, err := exampleFiles(name)
	if err != nil {
		return err
	}
	written := append(slices.Sorted(maps.Keys(files)), lock.Path)
	for _, path := range append(slices.Clone(written), "thesis.yml") {
		if _, err := os.Lstat(filepath.Join(a.dir, path)); err == nil {
			return schema.ConfigInvalid.Reason("%s is already there, and init overwrites nothing", filepath.Join(a.dir, path)).
				Try("name a new folder: thesis init --example %s -C %[1]s-test", name)
		}
	}
	if _, err := lock.FindOracle(); err != nil {
		return err
	}
	verb := "would write"
	if !dryRun {
		if err := a.writeExample(name, files); err != nil {
			return err
		}
		verb = "wrote"
	}
	return a.print(map[string]any{"schema": "thesis.init/1", "dry_run": dryRun, "files": written}, func(w io.Writer) {
		for _, path := range written {
			fmt.Fprintln(w, verb, filepath.Join(a.dir, path))
		}
		fmt.Fprintln(w, "next, in that folder: thesis run")
	})
}

func (a *app) writeExample(name string, files map[string][]byte) error {
	for path, data := range files {
		path = filepath.Join(a.dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o644); err != nil {
			return err
		}
	}
	p, s, err := a.snapshot()
	if err != nil {
		return err
	}
	return lock.Write(p.Dir, s.Relock(schema.Lock{}, "the "+name+" example, as thesis init wrote it"))
}
