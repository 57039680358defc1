package released

import (
	"encoding/json"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// copyOf returns a copy of a project on a host that has none of its system.
func copyOf(t *testing.T, dir string) *harness.Project {
	t.Helper()
	p, host := harness.NewProject(t), harness.NewProject(t)
	require.NoError(t, os.CopyFS(p.Dir, os.DirFS(dir)))
	// An interpreter must be found for a project to be locked, though it is neither locked nor run.
	host.Write("python3", "#!/bin/false\n")
	host.Write("sh", "#!/bin/false\n")
	return p.With("PATH="+host.Dir, "SECRET=not a secret")
}

func (r release) eachProject(t *testing.T, test func(t *testing.T, name string, p *harness.Project)) {
	folders, err := os.ReadDir(r.path("projects"))
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			t.Parallel()
			test(t, folder.Name(), copyOf(t, r.path("projects/"+folder.Name())))
		})
	}
}

func TestASeedStillPlansTheSameBytes(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		r.eachProject(t, func(t *testing.T, name string, p *harness.Project) {
			var project struct{ Profiles map[string]any }
			require.NoError(t, yaml.Unmarshal([]byte(p.Read("thesis.yaml")), &project))
			today := facts{}
			for profile := range project.Profiles {
				for _, seed := range []string{"1", "9007199254740991"} {
					addPlan(today, p, true, "run --profile "+profile+" --seed "+seed)
				}
			}
			addPlan(today, p, false, "search --strategy random --seed 1 --worlds 40")
			addPlan(today, p, false, "search --strategy random --seed 2 --worlds 12 --shard 1/3")
			r.holds(t, "plans/"+name+".tsv", today)
		})
	})
}

// addPlan adds the digest of each world that a command would run and, to show what changed, its bytes or its faults.
func addPlan(f facts, p *harness.Project, whole bool, command string) {
	var plan struct {
		Worlds []struct {
			Name  string
			World schema.Digest
			Plan  json.RawMessage
		}
	}
	// A dry run on docker looks for no program of the system, and asks no engine.
	p.Thesis(0, strings.Fields(command+" --dry-run --json --unlocked --backend docker")...).Decode(&plan)
	require.NotEmpty(p.T, plan.Worlds, command)
	for _, w := range plan.Worlds {
		data, err := schema.Canonical(w.Plan)
		require.NoError(p.T, err)
		require.Equal(p.T, w.World, schema.Sum(data), "a world is named by its bytes")
		if !whole {
			var part struct{ Faults json.RawMessage }
			require.NoError(p.T, json.Unmarshal(data, &part))
			data = part.Faults
		}
		f.add(command+": "+w.Name, w.World.String(), string(data))
	}
}

func TestAnotherPlanIsNoticed(t *testing.T) {
	t.Parallel()
	const command, first = "run --profile default --seed 1", release("0.1.0")
	p, was, now := copyOf(t, first.path("projects/redis")), facts{}, facts{}
	addPlan(was, p, true, command)
	p.Edit("thesis.yaml", "..700ms", "..701ms")
	addPlan(now, p, true, command)
	assert.Len(t, was.lostIn(now), 1)
}

func TestAReleasedLockStillMatchesItsProject(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		r.eachProject(t, func(t *testing.T, name string, p *harness.Project) {
			locked := r.recorded(t, path.Join("projects", name, lock.Path), func() []byte {
				p.Thesis(0, "oracles", "lock", "--reason", "as thesis "+string(r)+" locked it")
				return []byte(p.Read(lock.Path))
			})
			var was schema.Lock
			require.NoError(t, schema.Decode(locked, schema.LockSchema, &was))
			now, moved := relock(p)
			assert.Empty(t, moved)
			// The whole config is compared, since the digest that pools trials covers its every byte.
			assert.Equal(t, canonical(t, was.Config), canonical(t, now.Config))
			assert.Equal(t, was.Files, now.Files)
		})
	})
}

// relock returns the lock that today's thesis would write, and all that it says has moved but thesis-oracle.
func relock(p *harness.Project) (_ schema.Lock, moved []string) {
	var doc struct {
		Lock  schema.Lock
		Moved []string
	}
	p.Thesis(0, "oracles", "lock", "--reason", "none", "--dry-run", "--json").Decode(&doc)
	for _, line := range doc.Moved {
		if !strings.HasPrefix(line, lock.OracleName+":") {
			moved = append(moved, line)
		}
	}
	return doc.Lock, moved
}

func canonical(t *testing.T, v any) string {
	data, err := schema.Canonical(v)
	require.NoError(t, err)
	return string(data)
}

func TestDriftFromAReleasedLockIsNoticed(t *testing.T) {
	t.Parallel()
	p := copyOf(t, release("0.1.0").path("projects/exec"))
	p.Edit("thesis.yaml", "clients: 4", "clients: 5")
	p.Write("client.py", "")
	_, moved := relock(p)
	require.Len(t, moved, 2)
	assert.Equal(t, "thesis.yaml: workload.clients was 4, and is 5", moved[0])
	assert.Contains(t, moved[1], "client.py")
}
