package scaffold

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend/docker"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/compose"
)

func unpack(t *testing.T, file string) string {
	archive, err := txtar.ParseFile(file)
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, txtar.Write(archive, dir))
	return dir
}

// TestProposals loads what is proposed for each project in testdata, as a run would.
func TestProposals(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txtar")
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			dir := unpack(t, file)
			proposal, err := Propose(t.Context(), dir)
			require.NoError(t, err)
			for name, text := range proposal.Files {
				require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
				require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o644))
			}
			want, err := os.ReadFile(filepath.Join(dir, "want"))
			require.NoError(t, err)
			require.Equal(t, string(want), describe(t, dir))

			written := string(proposal.Files["thesis.yaml"]) + string(proposal.Files[OverrideFile])
			written = strings.Join(strings.Fields(strings.ReplaceAll(written, "#", "")), " ")
			require.NotEmpty(t, proposal.Review)
			for _, guess := range proposal.Review {
				require.Contains(t, written, "GUESS: "+guess)
			}

			again, err := Propose(t.Context(), dir)
			require.NoError(t, err)
			require.NotContains(t, again.Files, OverrideFile, "the one that is there is used")
			require.Equal(t, string(proposal.Files["thesis.yaml"]), string(again.Files["thesis.yaml"]))
		})
	}
}

func describe(t *testing.T, dir string) string {
	p, err := project.Load(dir)
	require.NoError(t, err)
	var b strings.Builder
	say := func(label string, value any, given bool) {
		if given {
			fmt.Fprintln(&b, label, value)
		}
	}
	port := p.Profiles[project.DefaultProfile].Client.Port
	say("nodes", strings.Join(p.Nodes, " "), true)
	say("port", port, port != 0)
	say("groups", p.Groups, len(p.Groups) > 0)
	say("left out", p.LeaveOut, len(p.LeaveOut) > 0)
	for _, driver := range p.Profiles[project.DefaultProfile].Workload.Drivers {
		say("driver", strings.TrimSpace(driver.Name+" "+driver.At), true)
		say("faults", p.Profiles[project.DefaultProfile].Faults, true)
	}
	sys, err := compose.Load(t.Context(), p.ComposeOptions(p.Profiles[project.DefaultProfile]))
	say("refused", err, err != nil)
	require.NoError(t, sys.Unmet(docker.Definition.Provides))
	for _, profile := range p.Profiles {
		planner, err := p.Planner(profile, sys)
		if sys.Services != nil {
			require.NoError(t, err)
			_, err = planner.World(1, 1)
			require.NoError(t, err)
		}
	}
	var jobs, supervisors, exiting, seeds []string
	for _, svc := range sys.Services {
		if svc.Supervisor {
			supervisors = append(supervisors, svc.Name)
		}
		if svc.Lifecycle.MayExit {
			exiting = append(exiting, svc.Name)
		}
		if svc.Job {
			jobs = append(jobs, svc.Name)
		}
	}
	for _, v := range sys.Volumes {
		if info, err := os.Stat(v.Seed); err == nil && info.IsDir() {
			rel, _ := filepath.Rel(p.Dir, v.Seed)
			seeds = append(seeds, filepath.ToSlash(rel))
		}
	}
	say("jobs", jobs, jobs != nil)
	say("supervisors", supervisors, supervisors != nil)
	say("may exit", exiting, exiting != nil)
	say("seeds", seeds, seeds != nil)
	return b.String()
}
