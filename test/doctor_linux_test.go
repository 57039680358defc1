package test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/testenv"
)

// confined returns the project as seen after a script has run, as root, in namespaces of its own.
func (p project) confined(script string) *project {
	p.prefix = []string{testenv.NeedProgram(p.t, "unshare"), "--user", "--map-root-user", "--mount", "sh", "-ec", script + `; exec "$@"`, "sh"}
	return &p
}

func TestAHostWithoutNamespacesIsToldSo(t *testing.T) {
	t.Parallel()
	// The limit is that of the new user namespace, not the host's.
	p := withProfile(t, quick).confined("echo 0 >/proc/sys/user/max_net_namespaces")
	assert.Regexp(t, `MISSING +embedded namespaces .*\n +try: `, p.thesis(2, "doctor").stdout.String())
	assert.Contains(t, p.thesis(2, "run", "--backend", "embedded").stderr.String(), "host.unfit")
	assert.Regexp(t, `the embedded backend cannot be used: .*\n.*engine.unreachable`, p.thesis(2, "run").stderr.String())
	assert.NoDirExists(t, p.path(".prothesis/runs"))

	assert.Equal(t, "docker", p.onDocker().run(0).System.Backend)
}

func TestRunRefusesWhatDoctorFindsMissing(t *testing.T) {
	t.Parallel()
	for probe, c := range map[string]struct{ script, faults, code string }{
		"room":          {"mkdir -p .prothesis/runs; mount -t tmpfs -o size=64k small .prothesis/runs", "", "host.disk_full"},
		"embedded disk": {"[ ! -e /dev/fuse ] || mount --bind /dev/null /dev/fuse", "disk.error(n1)@0s..1s", "host.unfit"},
	} {
		p := withProfile(t, "faults: ["+c.faults+"]").confined(c.script)
		assert.Regexp(t, `MISSING +`+probe+` .*\n +try: `, p.thesis(2, "doctor").stdout.String())
		said := p.thesis(2, "run").stderr.String()
		assert.Contains(t, said, c.code)
		assert.NotContains(t, said, "booting")
	}
}

func TestDoctorOnDocker(t *testing.T) {
	t.Parallel()
	out := newProject(t).onDocker().thesis(0, "doctor", "--backend", "docker").stdout.String()
	assert.Regexp(t, `ok +docker engine +ran an agent on Docker \d`, out)
	assert.Regexp(t, `ok +docker fabric`, out)
}
