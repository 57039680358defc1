package scaffold

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/compose"
	"github.com/thesis/thesis/pkg/schema"
)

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
