package test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

// forgetful is a bug that any kill of n1 shows, and nothing else does: its node cannot start twice.
const forgetful = `[ -n "$BUGGY" ] && [ -e /data/started ] && exit 1; touch /data/started; exec ./bin/kv "$@"`

func huntable(t *testing.T, profile string) *project {
	p := withProfile(t, "workload: {rate: 300, clients: 6, keys: 1}, "+profile).wrapped(forgetful)
	p.edit("compose.yaml", "KV_BUG: ${KV_BUG:-}", "BUGGY: ${BUGGY:-}")
	return p
}

func (c *command) decode(doc any) {
	c.t.Helper()
	require.NoError(c.t, json.Unmarshal([]byte(c.stdout.String()), doc))
}

func TestABugIsFoundShrunkKeptAndFixed(t *testing.T) {
	t.Parallel()
	fixed := withProfile(t, "duration: 1s, workload: {rate: 300, clients: 6, keys: 1}, faults: []")
	fixed.edit("thesis.yaml", "\nprofiles:", "\nsearch: {kinds: [net.partition, net.duplicate], per_world: 2, worlds: 40}\nprofiles:")
	fixed.lock()
	buggy := fixed.with("KV_BUG=stale-lease")

	assert.Contains(t, fixed.thesis(2, "regress").stderr.String(), schema.RegressEmpty)
	var found struct {
		Run  string
		Bugs []struct{ Worlds []string }
	}
	buggy.thesis(1, "search", "--json", "--seed", "1").decode(&found)

	var shrunk struct {
		schema.Rate
		World       schema.World
		Name, Saved string
	}
	buggy.thesis(0, "shrink", found.Run+"/"+found.Bugs[0].Worlds[0], "--save", "--parallel", "2", "--json").decode(&shrunk)
	require.Len(t, shrunk.World.Faults, 1)
	assert.Equal(t, "net.partition", shrunk.World.Faults[0].Kind)
	assert.GreaterOrEqual(t, shrunk.Trials, 10)

	assert.Contains(t, buggy.thesis(1, "regress").stdout.String(), "nothing differs from the original")
	out := fixed.thesis(0, "regress", "--parallel", "2").stdout.String()
	assert.Contains(t, out, "since the original: the system's settings, variables or files differ")
	assert.Contains(t, out, "PASS: 1 of 1 regression ruled out")

	assert.Equal(t, []schema.Code{schema.ReplayTooFew}, codes(fixed.thesis(2, "replay", shrunk.Name, "-n", "1", "--json").verdict()))
	fixed.thesis(0, "runs", "verify")

	fixed.lock()
	require.NoError(t, os.Remove(shrunk.Saved))
	fixed.thesis(4, "regress")
}

func TestASearchPassesOnlyWhole(t *testing.T) {
	t.Parallel()
	p := huntable(t, "duration: 600ms, faults: []")
	p.edit("thesis.yaml", "\nprofiles:", "\nsearch: {kinds: [proc.kill], per_world: 2, worlds: 3}\nprofiles:")
	p.thesis(4, "search")
	p.lock()
	var whole struct {
		Worlds []schema.Outcome
		Tried  map[string]int
	}
	p.thesis(0, "search", "--json", "--parallel", "2").decode(&whole)
	assert.Len(t, whole.Worlds, 3)
	assert.GreaterOrEqual(t, whole.Tried["proc.kill"], 3)
	assert.Equal(t, []schema.Code{schema.RunNarrowed}, codes(p.thesis(2, "search", "--json", "--worlds", "1").verdict()))
	assert.Contains(t, p.thesis(3, "search", "--budget", "100ms", "--summary", "s.md").stdout.String(), "faults tried: none\nnever tried: proc.kill\n")
	assert.Contains(t, p.read("s.md"), "never tried: proc.kill")
	assert.Equal(t, []schema.Code{schema.ReplayNoRate}, codes(p.thesis(2, "replay", "latest/world-0001", "-n", "1", "--json").verdict()))

	var found struct {
		Worlds []schema.Outcome
		Bugs   []struct{ Worlds []string }
	}
	p.with("BUGGY=1").thesis(1, "search", "--json", "--keep-going", "--worlds", "6", "--seed", "1", "--strategy", "random").decode(&found)
	assert.Len(t, found.Worlds, 6)
	require.Len(t, found.Bugs, 1)
	assert.Greater(t, len(found.Bugs[0].Worlds), 1)
}

func TestASearchRefusesAKindThatFitsNowhere(t *testing.T) {
	t.Parallel()
	p := readyExample(t, "exec")
	assert.NotContains(t, p.thesis(0, "search", "--dry-run").stdout.String(), "role:")
	p.edit("thesis.yaml", "[proc]", "[proc, net.partition]")
	p.lock()
	assert.Contains(t, p.thesis(5, "search").stderr.String(), "no fault of the kinds net.partition fits")
}

func TestAWorldWhoseVariableIsNoLongerReadIsRefused(t *testing.T) {
	t.Parallel()
	p := readyExample(t, "redis")
	var planned struct {
		Worlds []struct{ Plan json.RawMessage }
	}
	p.thesis(0, "run", "--profile", "everysec", "--dry-run", "--json").decode(&planned)
	p.write("w.thesis", string(planned.Worlds[0].Plan))
	p.thesis(0, "replay", "w.thesis", "--dry-run")
	p.edit("compose.yaml", "APPENDFSYNC", "FSYNC")
	for _, command := range [][]string{{"run", "--profile", "everysec"}, {"replay", "w.thesis"}} {
		assert.Contains(t, p.thesis(5, command...).stderr.String(), "APPENDFSYNC, which no Compose file reads")
	}
}

func TestAStoredWorldRunsNoCommandThatIsNotLocked(t *testing.T) {
	t.Parallel()
	p := withProfile(t, quick)
	var planned struct {
		Worlds []struct{ Plan schema.World }
	}
	p.thesis(0, "run", "--dry-run", "--json").decode(&planned)
	w := planned.Worlds[0].Plan
	save := func() {
		data, err := schema.Canonical(w)
		require.NoError(t, err)
		p.write("w.thesis", string(data))
	}
	save()
	p.thesis(0, "replay", "w.thesis", "--dry-run")
	w.Nodes = w.Nodes[:2]
	save()
	assert.Contains(t, p.thesis(2, "replay", "w.thesis", "--budget", "1ms").stdout.String(), "run.narrowed: the stored world was made without the node n3")
	w.Oracles = append(w.Oracles, schema.Oracle{Name: "mine", Command: []string{"touch", "ran"}})
	save()
	assert.Contains(t, p.thesis(5, "replay", "w.thesis").stderr.String(), "no profile has its oracle mine")
}

func TestAStoredWorldIsFoundByItsRunOrInAnotherProject(t *testing.T) {
	t.Parallel()
	p := huntable(t, "worlds: 2, duration: 200ms, faults: [proc.kill(n1)@0s..100ms]")
	run := p.with("BUGGY=1").run(1, "--parallel", "2").Run
	assert.Contains(t, p.thesis(0, "shrink", "latest", "--dry-run").stderr.String(), "taking "+run+"/world-0001")
	assert.Contains(t, p.thesis(5, "replay", "latest").stderr.String(), "does not name one world")

	other, world := huntable(t, "duration: 200ms, faults: []"), p.path(".prothesis/runs/"+run+"/world-0002")
	other.thesis(0, "replay", world, "--dry-run")
	other.with("BUGGY=1").thesis(1, "replay", world+"/world.thesis")
}

func TestAStoredWorldCannotPassOnceItsGroupHasGrown(t *testing.T) {
	t.Parallel()
	for spared, p := range map[string]*project{
		`the stored proc.kill(some)@0s..100ms falls on ["n1"]`:   withProfile(t, "worlds: 1, faults: [proc.kill(some)@0s..100ms]"),
		"the stored world was made without n2 in the group some": withScenario(t, "kinds: [proc.kill]", "// Never run."),
	} {
		p.edit("thesis.yaml", "\nprofiles:", "\ngroups: {some: [n1]}\nprofiles:")
		var planned struct {
			Worlds []struct{ Plan json.RawMessage }
		}
		p.thesis(0, "run", "--dry-run", "--json", "--unlocked").decode(&planned)
		p.write("w.thesis", string(planned.Worlds[0].Plan))
		assert.NotContains(t, p.thesis(0, "replay", "w.thesis", "--dry-run", "--unlocked").stdout.String(), spared)
		p.edit("thesis.yaml", "some: [n1]", "some: [n1, n2]")
		assert.Contains(t, p.thesis(0, "replay", "w.thesis", "--dry-run", "--unlocked").stdout.String(), "it could not PASS: "+spared)
	}
}

func (p *project) git(args ...string) string {
	p.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...)
	cmd.Dir, cmd.Env = p.dir, fixedEnv(p.dir)
	out, err := cmd.CombinedOutput()
	require.NoError(p.t, err, "%s", out)
	return strings.TrimSpace(string(out))
}

func TestBisectNamesThePlantedCommit(t *testing.T) {
	t.Parallel()
	const planted, broken, dockerOnly = 10, 7, 6
	p := huntable(t, "worlds: 1, duration: 200ms, faults: [proc.kill(n1)@0s..100ms]")
	p.write(".gitignore", "bin\n")
	p.git("init", "--quiet")
	var commits []string
	for i := range 16 {
		build := "mkdir -p bin; cp " + filepath.Join(bin, "kv") + " bin; touch litter"
		if i == broken {
			build = "echo it does not compile; exit 1"
		}
		if i == dockerOnly {
			build += "; sed -i /x-thesis/d compose.yaml"
		}
		if i == planted {
			p.edit("compose.yaml", "${BUGGY:-}", "yes")
		}
		p.write("build.sh", fmt.Sprintf("#!/bin/sh\n# %d\n%s\n", i, build))
		p.git("add", "--all")
		p.git("commit", "--quiet", "--message", fmt.Sprint("commit ", i))
		commits = append(commits, p.git("rev-parse", "HEAD"))
	}
	world := p.run(1).Run
	p.write("build.sh", "#!/bin/sh\n# work in progress\n")
	p.write(".git/hooks/post-checkout", "#!/bin/sh\ntouch "+p.path("hooked")+"\n")
	scratch := newProject(t).dir
	p = p.with("TMPDIR=" + scratch)
	state := func() string {
		return p.git("status", "--porcelain", "--branch") + p.git("worktree", "list") + p.git("reflog") + p.read("build.sh")
	}
	before := state()
	bisect := []string{"bisect", world, "--bad", "HEAD", "--build", "./build.sh", "--parallel", "2", "--good"}

	out := p.thesis(0, append(bisect, commits[0])...).stdout.String()
	assert.Contains(t, out, "the first bad commit is "+commits[planted]+" commit 10\nconfidence: at least 99.")
	assert.NotContains(t, out, "same digest")
	assert.Regexp(t, commits[broken][:12]+" +skipped +it does not build.*it does not compile", out)
	assert.Regexp(t, commits[dockerOnly][:12]+" +skipped .*program", out, "it is not tried on another backend")

	p.thesis(5, append(bisect, "--output=x")...)
	p.thesis(5, append(bisect, "HEAD")...)
	interrupted := p.start(append(bisect, commits[0])...)
	interrupted.await("booting")
	require.NoError(t, interrupted.Process.Signal(os.Interrupt))
	interrupted.exits(2)

	assert.Equal(t, before, state())
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}
