package embedded

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/test/harness"
)

// confined returns the project as seen after a script has run, as root, in namespaces of its own.
func confined(p *harness.Project, script string) *harness.Project {
	p = p.With()
	p.Prefix = []string{
		testenv.NeedProgram(p.T, "unshare"), "--user", "--map-root-user", "--mount", "sh", "-ec",
		script + `; exec "$@"`, "sh",
	}
	return p
}

func TestAHostWithoutNamespacesIsToldSo(t *testing.T) {
	t.Parallel()
	// The limit is that of the new user namespace, not the host's.
	p := confined(harness.WithProfile(t, harness.Quick), "echo 0 >/proc/sys/user/max_net_namespaces")
	assert.Regexp(t, `MISSING +embedded namespaces .*\n +try: .*user.max_net_namespaces=16384`, p.Thesis(2, "doctor").Out.String())
	assert.Contains(t, p.Thesis(2, "run", "--backend", "embedded").Err.String(), "host.unfit")
	assert.Regexp(t, `engine.unreachable: .*; and the embedded backend cannot be used`, p.Thesis(2, "run").Err.String())
	assert.NoDirExists(t, p.Path(".prothesis/runs"))

	assert.Equal(t, "docker", p.OnDocker().Run(0).System.Backend)
}

func TestRunRefusesWhatDoctorFindsMissing(t *testing.T) {
	t.Parallel()
	for probe, c := range map[string]struct{ script, faults, code string }{
		"room": {
			"mkdir -p .prothesis/runs; mount -t tmpfs -o size=64k small .prothesis/runs", "", "host.disk_full",
		},
		"embedded disk": {
			"[ ! -e /dev/fuse ] || mount --bind /dev/null /dev/fuse", "disk.error(n1)@0s..1s", "host.unfit",
		},
	} {
		p := confined(harness.WithProfile(t, "faults: ["+c.faults+"]"), c.script)
		assert.Regexp(t, `MISSING +`+probe+` .*\n +try: `, p.Thesis(2, "doctor").Out.String())
		said := p.Thesis(2, "run").Err.String()
		assert.Contains(t, said, c.code)
		assert.NotContains(t, said, "booting")
	}
}

func TestDoctorSaysHowImagesWouldRun(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, harness.Quick)
	p = p.With("XDG_CACHE_HOME=" + p.Path("cache"))
	for subids, says := range map[string]string{
		"": "a single uid.*/etc/subgid", testenv.WithRange: "images keep their real owners",
	} {
		p.Prefix = testenv.User{Subids: subids}.Prefix(t, p.Dir)
		assert.Regexp(t, `ok +embedded images +mounted an overlay.*`+says, p.Thesis(0, "doctor").Out.String())
	}

	// A project of programs needs no cache.
	p = p.With("XDG_CACHE_HOME=" + p.Path("thesis.yaml"))
	const missing = `MISSING +embedded images .*\n +try: .*XDG_CACHE_HOME`
	assert.Regexp(t, missing, p.Thesis(0, "doctor").Out.String())
	p.Write("compose.yaml", "services: {n1: &n {image: localhost:1/kv}, n2: *n, n3: *n}")
	assert.Regexp(t, missing, p.Thesis(2, "doctor").Out.String())
}
