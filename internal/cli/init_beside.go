package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/compose"
	"github.com/thesis/thesis/internal/project/scaffold"
	"github.com/thesis/thesis/pkg/schema"
)

// proposed is what init prints beside a Compose file.
type proposed struct {
	Schema string   `json:"schema"`
	DryRun bool     `json:"dry_run"`
	Files  []string `json:"files"`
	Nodes  []string `json:"nodes"`
	Client string   `json:"client"`
	Port   int      `json:"port,omitempty"`
	Review []string `json:"review,omitempty"`
	// Refusal is why a run would not start yet.
	Refusal *schema.Reason `json:"refusal,omitempty"`
}

func (a *app) initBeside(ctx context.Context, dryRun bool) error {
	dir, err := filepath.Abs(a.dir)
	if err != nil {
		return err
	}
	for _, name := range []string{"thesis.yaml", "thesis.yml"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return schema.ConfigInvalid.Reason("%s is already there, and init overwrites nothing", filepath.Join(a.dir, name)).
				Try("move it away to get a new proposal")
		}
	}
	if compose.Find(dir) == nil {
		return schema.ConfigInvalid.Reason("there is no compose.yaml or docker-compose.yml in %s", dir).
			Try("name the folder that has one with -C, or start from an example: thesis init --example %s", strings.Join(exampleNames(), "|"))
	}
	p, err := scaffold.Propose(ctx, dir)
	if err != nil {
		return err
	}
	doc := proposed{"thesis.init/1", dryRun, slices.Sorted(maps.Keys(p.Files)), p.Nodes, p.Client, p.Port, p.Review, nil}
	if !dryRun {
		// thesis.yaml sorts last, so after a failure init can be run again.
		for _, name := range doc.Files {
			if err := createNew(filepath.Join(dir, name), p.Files[name]); err != nil {
				return schema.HostError.Reason("writing the project: %v", err)
			}
		}
		if err := tryProject(ctx, dir); err != nil {
			doc.Refusal = new(schema.ReasonOf(err, schema.ConfigInvalid))
		}
	}
	return a.print(doc, func(w io.Writer) { doc.write(w, a.dir) })
}

// createNew leaves no file behind unless it is whole.
func createNew(path string, text []byte) error {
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

func tryProject(ctx context.Context, dir string) error {
	p, err := project.Load(dir)
	if err == nil {
		_, err = compose.Load(ctx, p.ComposeOptions(p.Profiles[project.DefaultProfile]))
	}
	return err
}

func (p proposed) write(w io.Writer, dir string) {
	verb, port := "would write", ""
	if !p.DryRun {
		verb = "wrote"
	}
	for _, name := range p.Files {
		fmt.Fprintln(w, verb, filepath.Join(dir, name))
	}
	if p.Port != 0 {
		port = fmt.Sprint(", on port ", p.Port)
	}
	fmt.Fprintf(w, "\nnodes:  %s\nclient: %s%s\n", strings.Join(p.Nodes, ", "), p.Client, port)
	for _, guess := range p.Review {
		fmt.Fprintln(w, "check: ", guess)
	}
	if p.Refusal != nil {
		fmt.Fprintln(w, "\nmend this before a run:")
		printReason(w, "  ", *p.Refusal)
	}
	if !p.DryRun {
		fmt.Fprint(w, `
next, in that folder: read thesis.yaml, and then
  thesis oracles lock --reason "first lock"
  thesis run --profile smoke
  thesis run
`)
	}
}
