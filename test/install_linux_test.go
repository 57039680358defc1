package test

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
)

const (
	published = "https://github.com/thesis/thesis"
	release   = "thesis_" + version.Number + "_"
	ownFolder = release + "linux_" + runtime.GOARCH
)

func checkout(t *testing.T) *project { return &project{t: t, dir: testenv.Root()} }

// sh runs a script in the folder, which must exit with the given code.
func (p project) sh(exit int, script string) *command {
	p.t.Helper()
	p.prefix = []string{"bash", "-eo", "pipefail", "-c", script}
	return p.thesis(exit)
}

// building returns the project with Go's caches and no thesis on PATH. Git finds
// the published repository at origin, and neither git nor Go can use the network.
func (p *project) building(origin *project) *project {
	p.t.Helper()
	caches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	require.NoError(p.t, err)
	build, modules, _ := strings.Cut(strings.TrimSpace(string(caches)), "\n")
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")+":/usr/sbin:/sbin"), func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, "thesis"))
		return err == nil
	})
	return p.with("PATH="+strings.Join(path, ":"), "GOCACHE="+build, "GOMODCACHE="+modules, "GOPROXY=off",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+origin.dir+".insteadOf", "GIT_CONFIG_VALUE_0="+published)
}

// repository commits the source as it is now to a repository of its own. With
// standIn, its build takes no time: it hands out the binaries of these tests.
func repository(t *testing.T, standIn bool) *project {
	t.Helper()
	p := newProject(t)
	p.with("FROM="+testenv.Root()).sh(0, `git -c safe.directory='*' -C "$FROM" ls-files -z --cached --others --exclude-standard |
		tar -C "$FROM" --null --ignore-failed-read -T - -c | tar -x --no-same-owner`)
	if standIn {
		p.write("scripts/build.sh", fmt.Sprintf(`#!/bin/sh -e
mkdir -p "$1"
platform=${GOOS:-linux}/${GOARCH:-%[2]s}
[ "${GOOS:-}" != windows ] || exe=.exe
printf '#!/bin/sh\nexec %[1]s/thesis "$@"\n' >"$1/thesis$exe"
echo "$platform" >"$1/thesis-oracle$exe"
[ "$platform" != linux/%[2]s ] || cp %[1]s/thesis-oracle "$1"
chmod +x "$1"/*
`, bin, runtime.GOARCH))
	}
	p.git("init", "--initial-branch=main")
	p.git("add", "--all")
	p.git("commit", "--message=source")
	return p.building(p)
}

func TestEachWayOfInstallingGivesBothVerdicts(t *testing.T) {
	t.Parallel()
	testenv.NeedNamespaces(t)
	for _, program := range []string{"etcd", "dpkg", "make", "git"} {
		testenv.NeedProgram(t, program)
	}
	origin := repository(t, false)
	origin.sh(0, "make dist PLATFORMS="+lock.Platform)
	readme := regexp.MustCompile(`(?m)^git clone .*install.*$`).FindString(origin.read("README.md"))
	require.NotEmpty(t, readme)

	for name, way := range map[string]struct{ install, bin, completion string }{
		"archive": {`tar -xzf "$DIST"/` + ownFolder + ".tar.gz", ownFolder, ownFolder + "/completions/thesis.bash"},
		"package": {
			`mkdir -p var/lib/dpkg; dpkg --root="$PWD" --log="$PWD/log" --force-not-root --install "$DIST"/*.deb; test -z "$(dpkg --root="$PWD" --verify thesis)"`,
			"usr/bin", "usr/share/bash-completion/completions/thesis",
		},
		"clone": {readme + "\nrm -rf thesis", ".local/bin", ".local/share/bash-completion/completions/thesis"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := newProject(t).building(origin).with("DIST=" + origin.path("dist"))
			home.sh(0, "! command -v thesis")
			home.sh(0, way.install)
			assert.Contains(t, home.read(way.completion), "__start_thesis")
			for _, program := range []string{"thesis", "thesis-oracle"} {
				digest, _, _ := strings.Cut(home.sh(0, "sha256sum "+way.bin+"/"+program).stdout.String(), " ")
				assert.Contains(t, origin.read("dist/SHA256SUMS"), digest+"  "+ownFolder+"/"+program+"\n")
			}

			empty, installed := newProject(t).building(origin), "PATH="+home.path(way.bin)+":$PATH; "
			empty.sh(0, installed+"thesis init --example etcd")
			assert.Contains(t, empty.sh(0, installed+"thesis run").stdout.String(), "PASS: 3 of 3 worlds passed")
			assert.Contains(t, empty.sh(1, installed+"thesis run --profile serializable --worlds 1").stdout.String(), "(stale-read)")
		})
	}
}

func TestAReleaseIsReproducibleAndLocksEveryPlatform(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"dpkg-deb", "zip", "make", "git"} {
		testenv.NeedProgram(t, program)
	}
	origin := repository(t, true)
	origin.write("dist/"+release+"stale.deb", "of an earlier release")
	origin.sh(0, "make dist; cd dist; sha256sum -c --ignore-missing SHA256SUMS")
	assert.NoFileExists(t, origin.path("dist/"+release+"stale.deb"))
	assert.Contains(t, origin.sh(2, "make dist PLATFORMS=plan9/386").stderr.String(), "plan9/386 is not one of: linux/amd64")

	other := newProject(t).building(origin).with("TZ=Asia/Tokyo")
	other.sh(0, "umask 077; git clone "+published+" 'another place'; make -C 'another place' dist")
	sums := origin.read("dist/SHA256SUMS")
	assert.Equal(t, sums, other.read("another place/dist/SHA256SUMS"))
	assert.Equal(t, 2, strings.Count(sums, ".deb\n"))

	windows, err := zip.OpenReader(origin.path("dist/" + release + "windows_amd64.zip"))
	require.NoError(t, err)
	defer windows.Close()
	for _, name := range []string{"thesis.exe", "thesis-oracle.exe", "README.md", "docs/install.md", "schemas/thesis.schema.json", "completions/thesis.ps1"} {
		_, err := fs.Stat(windows, release+"windows_amd64/"+name)
		assert.NoError(t, err)
	}

	p := example(t, "etcd")
	locked := func() []string {
		l, _, err := lock.Read(p.dir)
		require.NoError(t, err)
		return slices.Collect(maps.Keys(l.Programs[lock.OracleName]))
	}
	relock := []string{"oracles", "lock", "--reason", "for the team", "--checksums", origin.path("dist/SHA256SUMS")}
	p.write("other-oracle", "another build")
	assert.Contains(t, p.with("THESIS_ORACLE=other-oracle").thesis(5, relock...).stderr.String(), "is of another build")
	p.thesis(0, append(relock, "--dry-run")...)
	assert.Len(t, locked(), 1)
	assert.Contains(t, p.thesis(0, relock...).stdout.String(), "for darwin/arm64")
	p.lock()
	assert.ElementsMatch(t, strings.Fields(origin.read("scripts/platforms")), locked())
	p.thesis(0, "oracles", "verify")
}
