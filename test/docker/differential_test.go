package docker

import (
	"fmt"
	"maps"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/dockertest"
	"github.com/thesis/thesis/test/harness"
)

const cases = "test/docker/testdata/differential"

// ways are the docker backend, and the embedded one with programs or with images.
var ways = []string{"docker", "programs", "images"}

// view is what the services of one boot saw, by "SERVICE: FACT".
type view map[string]string

func (v view) add(service, line string) {
	if fact, value, isFact := strings.Cut(line, " ="); isFact {
		v[service+": "+fact] = strings.TrimSpace(value)
	}
}

// differences lists the facts that the views do not share.
func differences(a, b view) (facts []string) {
	all := maps.Clone(a)
	maps.Copy(all, b)
	for _, fact := range slices.Sorted(maps.Keys(all)) {
		ours, weSaw := a[fact]
		if theirs, theySaw := b[fact]; ours != theirs || weSaw != theySaw {
			facts = append(facts, fact)
		}
	}
	return facts
}

var (
	allowanceRow = regexp.MustCompile(`(?m)^\| (all|programs) \|.*\| (.*) \|$`)
	quoted       = regexp.MustCompile("`([^`]+)`")
)

// allowedDifferences reads from the manual, for each way of running a service, the facts in which it may differ from Compose.
func allowedDifferences(t *testing.T) map[string][]string {
	allowed := map[string][]string{}
	for _, row := range allowanceRow.FindAllStringSubmatch(harness.Checkout(t).Read("docs/differences.md"), -1) {
		for _, fact := range quoted.FindAllStringSubmatch(row[2], -1) {
			for _, way := range ways {
				if row[1] == "all" || row[1] == way {
					allowed[way] = append(allowed[way], fact[1])
				}
			}
		}
	}
	return allowed
}

// differential is one folder of cases.
type differential struct{ name, image string }

// project returns a fresh copy, since Compose writes to the folders that it mounts.
func (d differential) project(t *testing.T) *harness.Project {
	p := harness.CopyOf(t, cases).OnDocker().With("IMAGE="+d.image, "FROM_SHELL=shell")
	p.Dir = p.Path(d.name)
	p.Write("common.yaml", p.Read("../common.yaml"))
	p.Write("look.sh", p.Read("../look.sh"))
	p.Write("thesis.yaml", `version: 1
workload: {type: commands, drivers: [{run: ["true"]}]}
profiles: {default: {worlds: 1, duration: 100ms, faults: []}}
`)
	return p
}

func underThesis(p *harness.Project, way string) view {
	backend := "embedded"
	switch way {
	case "docker":
		backend = way
	case "images":
		p = p.With("XDG_CACHE_HOME=" + p.T.TempDir())
		p.Edit("common.yaml", "    x-thesis: {program: busybox}\n", "")
		p.Edit("common.yaml", "program: busybox, ", "")
	}
	p.Lock()
	bundle, seen := p.Bundle(p.Run(0, "--backend", backend).Run), view{}
	for _, file := range bundle.Files("world-0001/logs") {
		log, err := bundle.ReadFile(file)
		require.NoError(p.T, err)
		for line := range strings.Lines(string(log)) {
			seen.add(serviceOf(strings.TrimSuffix(path.Base(file), ".log")), line)
		}
	}
	return seen
}

var replicaNumber = regexp.MustCompile(`-\d+$`)

func serviceOf(container string) string { return replicaNumber.ReplaceAllString(container, "") }

func underCompose(p *harness.Project) view {
	program := testenv.NeedProgram(p.T, "docker-compose")
	compose := func(args ...string) string {
		var complaint strings.Builder
		cmd := exec.Command(program, args...) //nolint:noctx // it also runs after the test's context has ended
		cmd.Dir, cmd.Env, cmd.Stderr = p.Dir, append(harness.FixedEnv(p.Dir), p.Env...), &complaint
		out, err := cmd.Output()
		require.NoError(p.T, err, "docker-compose %s: %s", args, &complaint)
		return string(out)
	}
	defer compose("down", "--volumes", "--timeout", "0")
	compose("up", "--detach")
	// A log names a container in full, or without the project's name.
	services, containers := map[string]string{}, 0
	for line := range strings.Lines(compose("ps", "--all", "--format", "{{.Name}} {{.Service}}")) {
		name, service, _ := strings.Cut(strings.TrimSpace(line), " ")
		services[name], services[strings.TrimPrefix(name, path.Base(p.Dir)+"-")] = service, service
		containers++
	}
	for deadline := time.Now().Add(2 * time.Minute); strings.Count(compose("logs"), "looked = all") < containers; {
		require.True(p.T, time.Now().Before(deadline), "not every service has looked:\n%s", compose("logs"))
		time.Sleep(200 * time.Millisecond)
	}
	seen := view{}
	for line := range strings.Lines(compose("logs")) {
		container, text, _ := strings.Cut(line, " | ")
		seen.add(services[strings.TrimSpace(container)], text)
	}
	return seen
}

// Each case is booted by the real Compose and by thesis. They must differ in just what the manual says.
func TestServicesSeeWhatTheySeeUnderCompose(t *testing.T) {
	t.Parallel()
	const image = "differential.invalid/busybox"
	host := testenv.NeedDocker(t)
	testenv.NeedWorlds(t)
	testenv.NeedProgram(t, "docker-compose")
	dockertest.PackWith(t, dockertest.Connect(t, host), image, []string{"/etc/passwd", "/etc/group"}, "busybox")
	allowed := allowedDifferences(t)
	for _, name := range []string{"names", "process", "mounts", "order"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := differential{name, image}
			want := underCompose(d.project(t))
			for fact, value := range want {
				require.NotEmpty(t, value, "%s: a look that failed would be the same everywhere", fact)
			}
			t.Logf("under Compose:\n%s", want.tell(want, slices.Sorted(maps.Keys(want))))
			for _, way := range ways {
				got := underThesis(d.project(t), way)
				found := differences(want, got)
				expected := slices.DeleteFunc(slices.Clone(allowed[way]), func(fact string) bool {
					_, isOfThisCase := want[fact]
					return !isOfThisCase
				})
				assert.ElementsMatch(t, expected, found, "%s:\n%s", way, want.tell(got, found))
			}
			if name == "process" {
				d.requireAChangeShows(t, want, allowed["programs"])
			}
		})
	}
}

// requireAChangeShows is the control: a file that means something else must not compare as the same.
func (d differential) requireAChangeShows(t *testing.T, want view, allowed []string) {
	p := d.project(t)
	p.Edit("compose.yaml", "working_dir: /made/for/it", "working_dir: /made")
	p.Edit("compose.yaml", "      - limit Hn\n", "")
	found := slices.DeleteFunc(differences(want, underThesis(p, "programs")),
		func(fact string) bool { return slices.Contains(allowed, fact) })
	require.Equal(t, []string{"set: limit Hn", "set: pwd"}, found)
}

func (v view) tell(other view, facts []string) string {
	var lines strings.Builder
	for _, fact := range facts {
		if fmt.Fprintf(&lines, "%s = %q", fact, v[fact]); other[fact] != v[fact] {
			fmt.Fprintf(&lines, ", but under thesis %q", other[fact])
		}
		lines.WriteString("\n")
	}
	return lines.String()
}
