// Package scaffold starts a project: from an example, or by a proposal for Compose
// files that were written for something else. It says what it guessed.
package scaffold

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/compose"
	"github.com/thesis/thesis/internal/text"
)

// OverrideFile holds what thesis needs to know, so that the user's own files stay as they are.
const OverrideFile = "compose.thesis.yaml"

// Kind is what a stack is taken for.
type Kind string

const (
	// Store is a database or a cluster, which thesis's own clients test.
	Store Kind = "store"
	// Application is tested through its front door, by commands and promises.
	Application Kind = "application"
)

// Proposal is a project that is not yet written.
type Proposal struct {
	// Files maps paths in the project folder to their text.
	Files map[string][]byte
	Kind  Kind
	// Nodes are as in thesis.yaml. Those of an application are its front door.
	Nodes []string
	// Port is 0 if each node has its own.
	Port int
	// Client is set for a store. Driver, which is a name, and Promises are set for an application.
	Client, Driver string
	Promises       []string
	// Faults are those of the default profile.
	Faults []string
	// Review lists the guesses that a person should check, as sentences.
	Review []string
}

// draft is what the templates read.
type draft struct {
	Proposal
	Compose, Profiles, LeaveOut []string
	Groups                      map[string][]string
	Marks                       []marks
	// Guesses holds the sentences of Review by the key that each is about.
	Guesses map[string][]string
	// Crash is the fault of the profile of that name.
	Crash string
	application

	dir string
	// overridden reports that OverrideFile is there already, so that no mark can be written.
	overridden bool
}

// Propose reads the Compose files that compose.Find finds in dir, an absolute path.
func Propose(ctx context.Context, dir string) (Proposal, error) {
	d := &draft{Groups: map[string][]string{}, Guesses: map[string][]string{}, dir: dir}
	d.Files = map[string][]byte{}
	all, err := d.look(ctx)
	if err != nil {
		return Proposal{}, err
	}
	if doors := all.doors(); len(doors) > 0 {
		d.proposeApplication(all, doors)
	} else {
		d.proposeStore(all)
	}
	d.leaveOut(all)
	d.mark(all)
	d.ignoreEvidence()
	err = d.render()
	return d.Proposal, err
}

func (d *draft) look(ctx context.Context) (stack, error) {
	d.Compose = compose.Find(d.dir)
	survey, err := compose.Look(ctx, compose.Options{Dir: d.dir, Files: d.Compose})
	original := survey
	if d.overridden = d.has(OverrideFile) && d.Compose != nil; d.overridden {
		d.Compose = append(d.Compose, OverrideFile)
		survey, err = compose.Look(ctx, compose.Options{Dir: d.dir, Files: d.Compose})
	}
	if err != nil {
		return nil, err
	}
	if d.Profiles = survey.Profiles; d.Profiles != nil {
		d.guess("compose", "no service runs without a Compose profile, so %s is enabled", and(d.Profiles))
	}
	if len(survey.Dormant) > 0 {
		d.guess("compose", "%s will not run: compose_profiles enables a service that has a Compose profile",
			and(survey.Dormant))
	}
	all := newStack(d.dir, survey.Services)
	all.recallSuites(original.Services)
	return all, nil
}

// guess flags a guess about a key of thesis.yaml.
func (d *draft) guess(key, format string, args ...any) {
	sentence := text.OneLine(fmt.Sprintf(format, args...))
	d.Review, d.Guesses[key] = append(d.Review, sentence), append(d.Guesses[key], sentence)
}

func (d *draft) has(name string) bool {
	_, err := os.Lstat(filepath.Join(d.dir, name))
	return err == nil
}

func (d *draft) leaveOut(all stack) {
	tools := all.where(func(s *service) bool { return s.leftOut && s.role != tester })
	if d.LeaveOut = all.where(func(s *service) bool { return s.leftOut }).names(); tools != nil {
		d.guess("leave_out", "leave_out has the services that seem only to watch: %s", and(tools.names()))
	}
}

// ignoreEvidence keeps runs out of git and out of images, without editing a file that is there.
func (d *draft) ignoreEvidence() {
	const dockerIgnore = ".dockerignore"
	if name := project.StateDir + "/.gitignore"; !d.has(name) {
		d.Files[name] = []byte("runs/\n")
	}
	if !d.has(dockerIgnore) {
		d.Files[dockerIgnore] = []byte(project.StateDir + "\n")
	} else if !strings.Contains(readStart(filepath.Join(d.dir, dockerIgnore)), project.StateDir) {
		d.Review = append(d.Review, fmt.Sprintf(
			"add %s to %s, to keep evidence out of the images that you build yourself", project.StateDir, dockerIgnore))
	}
}

// and lists names in a sentence.
func and(names []string) string {
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
