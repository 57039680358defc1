package release

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/version"
	"github.com/thesis/thesis/test/harness"
)

const (
	published = "https://github.com/thesis/thesis"
	release   = "thesis_" + version.Number + "_"
	ownFolder = release + "linux_" + runtime.GOARCH
)

// building returns the project with Go's caches and no thesis on PATH. Git finds
// the published repository at origin, and neither git nor Go can use the network.
func building(p *harness.Project, origin *harness.Project) *harness.Project {
	p.T.Helper()
	caches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	require.NoError(p.T, err)
	build, modules, _ := strings.Cut(strings.TrimSpace(string(caches)), "\n")
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")+":/usr/sbin:/sbin"), func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, "thesis"))
		return err == nil
	})
	return p.With("PATH="+strings.Join(path, ":"), "GOCACHE="+build, "GOMODCACHE="+modules, "GOPROXY=off",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+origin.Dir+".insteadOf", "GIT_CONFIG_VALUE_0="+published)
}

// repository commits the source as it is now to a repository of its own. With
// standIn, its build takes no time: it hands out the binaries of these tests.
func repository(t *testing.T, standIn bool) *harness.Project {
	t.Helper()
	testenv.NeedTier(t, testenv.Release)
	p := harness.NewProject(t)
	p.With("FROM="+testenv.Root()).Sh(0,
		`git -c safe.directory='*' -C "$FROM" ls-files -z --cached --others --exclude-standard |
		tar -C "$FROM" --null --ignore-failed-read -T - -c | tar -x --no-same-owner`)
	if standIn {
		p.Write("scripts/build.sh", fmt.Sprintf(`#!/bin/sh -e
mkdir -p "$1"
platform=${GOOS:-linux}/${GOARCH:-%[2]s}
[ "${GOOS:-}" != windows ] || exe=.exe
printf '#!/bin/sh\nexec %[1]s/thesis "$@"\n' >"$1/thesis$exe"
echo "$platform" >"$1/thesis-oracle$exe"
[ "$platform" != linux/%[2]s ] || cp %[1]s/thesis-oracle "$1"
chmod +x "$1"/*
`, harness.Bin, runtime.GOARCH))
	}
	p.Git("init", "--initial-branch=main")
	p.Git("add", "--all")
	p.Git("commit", "--message=source")
	return building(p, p)
}

// writesThenRead is a history that lacks the value of its last read.
const writesThenRead = `{"process":0,"type":"invoke","f":"write","value":1}
{"process":0,"type":"ok","f":"write","value":1}
{"process":0,"type":"invoke","f":"write","value":2}
{"process":0,"type":"ok","f":"write","value":2}
{"process":1,"type":"invoke","f":"read"}
{"process":1,"type":"ok","f":"read","value":`

// dpkg takes the working folder for the root.
const dpkg = `dpkg --root="$PWD" --log="$PWD/log" --force-not-root --force-script-chrootless `

func TestEachWayOfInstallingGivesBothVerdicts(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"dpkg", "make", "git"} {
		testenv.NeedProgram(t, program)
	}
	origin := repository(t, false)
	origin.Sh(0, "make dist PLATFORMS="+lock.Platform)
	readme := regexp.MustCompile(`(?m)^git clone .*install.*$`).FindString(origin.Read("README.md"))
	require.NotEmpty(t, readme)

	t.Run("apparmor", func(t *testing.T) {
		t.Parallel()
		// The parser is a stand-in, which knows the profile's rules or does not.
		root := harness.NewProject(t)
		root = root.With("DIST="+origin.Path("dist"), "PATH="+root.Dir+":"+os.Getenv("PATH"))
		const installed, absent = "; test -L etc/apparmor.d/usr.bin.thesis", `; test -z "$(ls etc/apparmor.d)"`
		root.Sh(0, `mkdir -p var/lib/dpkg etc/apparmor.d; ln -s /bin/false apparmor_parser; `+
			dpkg+`--install "$DIST"/*.deb`+absent)
		root.Sh(0, `ln -sf /bin/true apparmor_parser; `+dpkg+`--install "$DIST"/*.deb`+installed)
		assert.Contains(t, root.Read("usr/share/thesis/apparmor"), "userns,")
		root.Sh(0, dpkg+"--remove thesis"+absent)
	})
	for name, way := range map[string]struct{ install, bin, completion string }{
		"archive": {`tar -xzf "$DIST"/` + ownFolder + ".tar.gz", ownFolder, ownFolder + "/completions/thesis.bash"},
		"package": {
			`mkdir -p var/lib/dpkg; ` +
				dpkg + `--install "$DIST"/*.deb; test -z "$(dpkg --root="$PWD" --verify thesis)"`,
			"usr/bin", "usr/share/bash-completion/completions/thesis",
		},
		"clone": {readme + "\nrm -rf thesis", ".local/bin", ".local/share/bash-completion/completions/thesis"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := building(harness.NewProject(t), origin).With("DIST=" + origin.Path("dist"))
			home.Sh(0, "! command -v thesis")
			home.Sh(0, way.install)
			assert.Contains(t, home.Read(way.completion), "__start_thesis")
			for _, program := range []string{"thesis", "thesis-oracle"} {
				digest, _, _ := strings.Cut(home.Sh(0, "sha256sum "+way.bin+"/"+program).Out.String(), " ")
				assert.Contains(t, origin.Read("dist/SHA256SUMS"), digest+"  "+ownFolder+"/"+program+"\n")
			}

			// The bytes are those that CI runs against etcd. What is left to show is that thesis finds its oracle.
			empty, installed := building(harness.NewProject(t), origin), "PATH="+home.Path(way.bin)+":$PATH; "
			empty.Sh(0, installed+"thesis init --example etcd; thesis oracles verify")
			empty.Write("good.jsonl", writesThenRead+"2}\n")
			empty.Write("stale.jsonl", writesThenRead+"1}\n")
			check := installed + "thesis check --model register "
			assert.Contains(t, empty.Sh(0, check+"good.jsonl").Out.String(), "PASS")
			assert.Contains(t, empty.Sh(1, check+"stale.jsonl").Out.String(), "(stale-read)")
		})
	}
}

func TestAReleaseIsReproducibleAndLocksEveryPlatform(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"dpkg-deb", "zip", "make", "git"} {
		testenv.NeedProgram(t, program)
	}
	origin := repository(t, true)
	origin.Write("dist/"+release+"stale.deb", "of an earlier release")
	origin.Sh(0, "make dist; cd dist; sha256sum -c --ignore-missing SHA256SUMS")
	assert.NoFileExists(t, origin.Path("dist/"+release+"stale.deb"))
	assert.Contains(t, origin.Sh(2, "make dist PLATFORMS=plan9/386").Err.String(),
		"plan9/386 is not one of: linux/amd64")

	other := building(harness.NewProject(t), origin).With("TZ=Asia/Tokyo")
	other.Sh(0, "umask 077; git clone "+published+" 'another place'; make -C 'another place' dist")
	sums := origin.Read("dist/SHA256SUMS")
	assert.Equal(t, sums, other.Read("another place/dist/SHA256SUMS"))
	assert.Equal(t, 2, strings.Count(sums, ".deb\n"))

	windows, err := zip.OpenReader(origin.Path("dist/" + release + "windows_amd64.zip"))
	require.NoError(t, err)
	defer windows.Close()
	for _, name := range []string{"thesis.exe", "thesis-oracle.exe", "README.md", "docs/install.md",
		"schemas/thesis.schema.json", "completions/thesis.ps1"} {
		_, err := fs.Stat(windows, release+"windows_amd64/"+name)
		assert.NoError(t, err)
	}

	p := harness.Example(t, "etcd")
	locked := func() []string {
		l, _, err := lock.Read(p.Dir)
		require.NoError(t, err)
		return slices.Collect(maps.Keys(l.Programs[lock.OracleName]))
	}
	relock := []string{"oracles", "lock", "--reason", "for the team", "--checksums", origin.Path("dist/SHA256SUMS")}
	p.Write("other-oracle", "another build")
	assert.Contains(t, p.With("THESIS_ORACLE=other-oracle").Thesis(5, relock...).Err.String(), "is of another build")
	p.Thesis(0, append(relock, "--dry-run")...)
	assert.Len(t, locked(), 1)
	assert.Contains(t, p.Thesis(0, relock...).Out.String(), "for darwin/arm64")
	p.Lock()
	assert.ElementsMatch(t, strings.Fields(origin.Read("scripts/platforms")), locked())
	p.Thesis(0, "oracles", "verify")
}
