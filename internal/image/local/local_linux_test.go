package local

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/image/archive"
	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/testimage"
	"github.com/thesis/thesis/pkg/schema"
)

// host is a machine with no engine, no builder and an empty cache.
type host struct {
	*testing.T
	dir   string
	notes []string
}

func newHost(t *testing.T) *host {
	h := &host{T: t, dir: t.TempDir()}
	for _, name := range []string{"HOME", "PATH", "XDG_CACHE_HOME", "XDG_DATA_HOME", "DOCKER_CONFIG"} {
		t.Setenv(name, h.dir)
	}
	t.Setenv("DOCKER_HOST", testenv.NoDocker)
	t.Setenv("CONTAINERS_STORAGE_CONF", h.write("storage.conf", "[storage]\ngraphroot = \"$HOME/storage\"\n"))
	return h
}

func (h *host) write(name, text string) string {
	path := filepath.Join(h.dir, name)
	require.NoError(h, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(h, os.WriteFile(path, []byte(text), 0o755))
	return path
}

func (h *host) read(name string) string {
	text, err := os.ReadFile(filepath.Join(h.dir, name))
	require.NoError(h, err)
	return string(text)
}

// run returns the sources of a new run.
func (h *host) run() *Sources {
	store, err := cache.Open(idmap.Map{Kind: idmap.Single, UIDs: 1, GIDs: 1})
	require.NoError(h, err)
	h.notes = nil
	s := &Sources{Cache: store, Note: func(note string) { h.notes = append(h.notes, note) }}
	h.Cleanup(func() { s.Close(); assert.NoError(h, store.Close()) })
	return s
}

// take returns the host's first copy of a name, in a new run.
func (h *host) take(name, platform string) (_ Image, found bool, err error) {
	s := h.run()
	copies, err := s.Copies(h.Context(), name, platform)
	if len(copies) == 0 {
		return Image{}, false, err
	}
	image, err := s.Take(h.Context(), copies[0])
	return image, true, err
}

func (h *host) serveEngine(handle http.HandlerFunc) {
	dir, err := os.MkdirTemp("", "") // A socket's path must be short.
	require.NoError(h, err)
	listener, err := new(net.ListenConfig).Listen(h.Context(), "unix", dir+"/s")
	require.NoError(h, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handle, ReadHeaderTimeout: time.Minute}}
	server.Start()
	h.Cleanup(func() { server.Close(); _ = os.RemoveAll(dir) })
	h.Setenv("DOCKER_HOST", "unix://"+dir+"/s")
}

func version(t *testing.T, text string) v1.Image {
	files := map[string]testimage.File{"/version": {Text: text}}
	return testimage.Pack(t, testimage.Image{Contents: testimage.Contents{Files: files}})
}

func versionOf(t *testing.T, image Image) string {
	text, err := os.ReadFile(filepath.Join(image.Root.Layers[0], "version"))
	require.NoError(t, err)
	return string(text)
}

func TestAnArchiveIsReadOnceForEachContent(t *testing.T) {
	h := newHost(t)
	svc := system.Service{Archive: filepath.Join(h.dir, "app.tar")}
	replace := func(text string) {
		h.write("app.tar", text)
		require.NoError(t, os.Chtimes(svc.Archive, time.Unix(1, 0), time.Unix(1, 0)))
		require.Eventually(t, func() bool { return archive.Stamp(svc.Archive) != "" }, time.Minute, time.Millisecond)
	}
	for _, text := range []string{"version one", "version two"} {
		testimage.SaveAs(t, filepath.Join(h.dir, "next.tar"), version(t, text), "app")
		replace(h.read("next.tar"))
		for _, notes := range [][]string{{"reading app.tar"}, nil} {
			image, err := h.run().Archive(t.Context(), svc, platform.Own)
			require.NoError(t, err)
			assert.Equal(t, text, versionOf(t, image))
			assert.Equal(t, notes, h.notes)
			facts, err := DescribeArchive(t.Context(), svc)
			require.NoError(t, err)
			assert.Equal(t, image.Facts, facts)
		}
	}
	replace(strings.Replace(h.read("app.tar"), "version two", "version six", 1))
	_, err := h.run().Archive(t.Context(), svc, platform.Own)
	assert.ErrorContains(t, err, "it is damaged", "though the cache has the layer that it should be")
}

func TestAnEngineIsAskedForWhatTheCacheLacks(t *testing.T) {
	for _, store := range []string{"classic", "containerd"} {
		h := newHost(t)
		type held struct{ id, archive string }
		var tagged atomic.Pointer[held]
		var saves atomic.Int64
		h.serveEngine(func(w http.ResponseWriter, r *http.Request) {
			switch path := r.URL.Path; {
			case strings.HasSuffix(path, "/version"), strings.HasSuffix(path, "/_ping"):
				fmt.Fprint(w, `{"Version":"28.0.0","ApiVersion":"1.48"}`)
			case strings.HasSuffix(path, "/images/app/json"):
				_ = json.NewEncoder(w).Encode(
					map[string]string{"Id": tagged.Load().id, "Os": "linux", "Architecture": runtime.GOARCH})
			case strings.HasSuffix(path, "/images/get") && r.FormValue("names") == tagged.Load().id:
				saves.Add(1)
				http.ServeFile(w, r, tagged.Load().archive)
			default:
				http.NotFound(w, r)
			}
		})
		for i, text := range []string{"one", "one", "two"} {
			id, err := version(t, text).ConfigName()
			if store == "containerd" {
				id, err = version(t, text).Digest()
			}
			require.NoError(t, err)
			tagged.Store(&held{id.String(), testimage.Save(t, version(t, text), "app")})
			image, found, err := h.take("app", platform.Own)
			require.NoError(t, err)
			require.True(t, found)
			assert.Equal(t, text, versionOf(t, image))
			assert.EqualValues(t, 1+i/2, saves.Load(), store)
		}
		for name, asked := range map[string]string{"other": platform.Own, "app": "linux/s390x"} {
			_, found, err := h.take(name, asked)
			require.NoError(t, err)
			assert.False(t, found)
		}
		tagged.Store(&held{"sha256:" + strings.Repeat("0", 64), h.write("cut.tar", "x")})
		_, _, err := h.take("app", platform.Own)
		assert.Equal(t, schema.ImageUnavailable, schema.ReasonOf(err, schema.HostError).Code, "not the user's mistake")
	}
}

func TestNoEngineIsNoErrorAndAHungOneIs(t *testing.T) {
	h := newHost(t)
	_, found, err := h.take("app", platform.Own)
	require.NoError(t, err)
	assert.False(t, found)
	assert.Empty(t, h.notes)

	h.serveEngine(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	t.Setenv(engine.TimeoutVariable, "20ms")
	_, _, err = h.take("app", platform.Own)
	assert.ErrorContains(t, err, "did not answer in 20ms, and it may hold the image")
	assert.True(t, engine.Lost(err))
}

func TestAStorageThatHasANameMustAnswer(t *testing.T) {
	h := newHost(t)
	h.write("buildah", "#!/bin/sh\necho locked >&2; exit 1\n")
	h.write("storage/vfs-images/images.json", `[{"names":["localhost/app:latest"]}]`)
	_, _, err := h.take("app", platform.Own)
	assert.ErrorContains(t, err, "has an image of that name, but: buildah inspect: exit status 1: locked")
	_, _, err = h.take("other", platform.Own)
	assert.NoError(t, err)
}

func TestAStoredCopyHasTheDigestsOfAllItsManifests(t *testing.T) {
	h := newHost(t)
	h.write("buildah", "#!/bin/sh\necho 1 "+platform.Own+" sha256:b\n")
	h.write("storage/vfs-images/images.json", `[{"id": "1", "names": ["localhost/app:latest"],
		"big-data-names": ["manifest", "manifest-sha256:a", "manifest-sha256:b"]}]`)
	copies, err := h.run().Copies(t.Context(), "app", platform.Own)
	require.NoError(t, err)
	require.Len(t, copies, 1)
	assert.Equal(t, []string{"localhost/app:latest@sha256:b", "localhost/app:latest@sha256:a"}, copies[0].RepoDigests)
}

func TestAStorageIsReadWithoutItsCommand(t *testing.T) {
	h := newHost(t)
	h.write("storage/overlay-images/images.json", `[{"names":["localhost/app:latest","example.invalid/db:latest"]}]`)
	for name, want := range map[string]bool{"app": true, "localhost/app": true, "app:2": false, "db": false} {
		assert.Equal(t, want, listed(storageFolders(), engine.StoredNames(name)) != nil, name)
	}
}

// everyKey is a build whose texts a shell would misread.
func (h *host) everyKey() system.Service {
	return system.Service{Name: "app", Origin: "compose.yaml:2", Build: &system.Build{
		Dir: h.dir, Context: filepath.Dir(h.write("my app/.dockerignore", "ignored")), Target: "last", Network: "none",
		Inline: "FROM scratch AS last\nRUN printf 'a\\n' 100%\n", ExtraHosts: []string{"db:192.0.2.1"},
		Args:    map[string]string{"EMPTY": "", "HOME": "/home/app", "KEY": "Bearer hush-hush", "ODD": "it's $(odd), é"},
		Hidden:  map[string]string{"hush-hush": "TOKEN"},
		Secrets: []system.BuildSecret{{ID: "a", Value: "top-secret", Variable: "A"}, {ID: "b", File: h.write("b", "")}},
		SSH:     []system.SSHAgent{{ID: "git", Path: h.write("key", "")}}, Platform: platform.Own, NoCache: true,
		ShmSize: 1024, Ulimits: []system.Ulimit{{Name: "nofile", Soft: 8, Hard: 9}}, Labels: map[string]string{"l": "v"},
	}}
}

func TestWithNoBuilderTheCommandToRunIsGiven(t *testing.T) {
	shell := testenv.NeedProgram(t, "sh")
	h := newHost(t)
	require.NoError(t, CheckBuilder(t.Context(), []system.Service{{Image: "app"}}))
	svc := h.everyKey()
	base := &system.Build{Context: h.dir, Dockerfile: filepath.Join(h.dir, "ci/Dockerfile")}
	svc.Build.Contexts = []system.NamedContext{{Name: "shop-base", Service: "base", Build: base}}
	why := schema.ReasonOf(CheckBuilder(t.Context(), []system.Service{svc}), schema.HostError)
	require.Equal(t, schema.ConfigInvalid, why.Code)
	assert.Contains(t, why.Message, "compose.yaml:2: app must be built")
	assert.Contains(t, why.Hint, "x-thesis: {image: ./app.tar}")
	assert.NotContains(t, why.Hint, "hush")

	const docker = `docker() { printf '%s|' "$@"; echo; while IFS= read -r line; do printf '%s\n' "$line"; done; }; `
	cmd := exec.CommandContext(t.Context(), shell, "-c", docker+strings.Split(why.Hint, "\n")[1])
	cmd.Env = []string{"TOKEN=hush-hush"}
	ran, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", ran)
	assert.Equal(t, "build|-t|thesis-build:base|--platform|"+platform.Own+"|-f|./ci/Dockerfile|.|\n"+
		"build|-t|thesis-build:app|--build-context|shop-base=docker-image://thesis-build:base|"+
		"--platform|"+platform.Own+"|--target|last|--network|none|--add-host|db:192.0.2.1|--build-arg|EMPTY=|"+
		"--build-arg|HOME=/home/app|--build-arg|KEY=Bearer hush-hush|--build-arg|ODD=it's $(odd), é|--label|l=v|"+
		"--secret|id=a,env=A|--secret|id=b,src=./b|--ssh|git=./key|--ulimit|nofile=8:9|--shm-size|1024|--no-cache|"+
		"-f|-|./my app|\n"+svc.Build.Inline+"save|-o|./app.tar|thesis-build:app|\n", string(ran))

	h.write("buildah", "#!/bin/sh\n")
	require.NoError(t, CheckBuilder(t.Context(), []system.Service{svc}))
	name, _ := Builder(t.Context())
	assert.Equal(t, "buildah", name)
}

func TestACommandGetsEveryKeyAndShowsNoSecret(t *testing.T) {
	h := newHost(t)
	h.write("podman", "#!/bin/sh\necho \"$@\" >\"$HOME/argv\"; echo \"$KEY $ODD $THESIS_SECRET_0\"; exit 3\n")
	svc := h.everyKey()
	_, err := h.run().Build(t.Context(), svc, platform.Own)
	require.ErrorContains(t, err, "podman build: exit status 3; its last output:\nBearer ${TOKEN} it's $(odd), é ***")
	assert.Equal(t, schema.ImageBuildFailed, schema.ReasonOf(err, schema.HostError).Code)
	argv := h.read("argv")
	for _, flag := range []string{
		"--format=docker", "--no-cache=true", "--network=none", "--shm-size=1024", "--platform=" + platform.Own,
		"--target=last", "--add-host=db:192.0.2.1", "--ulimit=nofile=8:9", "--label=l=v", "--build-arg=KEY ",
		"--build-arg=HOME=/home/app", "--secret=id=a,env=", "--secret=id=b,src=", "--ssh=git=", "--ignorefile=",
	} {
		assert.Contains(t, argv, flag)
	}
	assert.NotRegexp(t, "hush|top-secret", argv)

	svc.Build.Secrets[0].ID = "a,src=b"
	_, err = h.run().Build(t.Context(), svc, platform.Own)
	assert.ErrorContains(t, err, `podman cannot take "a,src=b" as an id in build.secrets`)

	stopped, stop := context.WithCancel(t.Context())
	stop()
	_, err = h.run().Build(stopped, svc, platform.Own)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestACommandGetsLoginsThroughNoFileOrArgument(t *testing.T) {
	h := newHost(t)
	h.write("config.json", `{"auths": {"localhost:1": {"username": "ann", "password": "it's hush"}}}`)
	h.write("buildah", `#!/bin/sh
[ "$1" = inspect ] && echo 1 linux/amd64 && exit
{ echo "$@"; for file in "${REGISTRY_AUTH_FILE%/*}"/*; do
  while read -r line || [ -n "$line" ]; do echo "$line"; done <"$file"
done; } >>"$HOME/seen"
docker-credential-thesis-0 get >"$HOME/$1"
[ "$1" = pull ]
`)
	context := filepath.Dir(h.write("app/file", ""))
	svc := system.Service{Build: &system.Build{Context: context, Inline: "FROM localhost:1/base", Pull: true}}
	_, err := h.run().Build(t.Context(), svc, platform.Own)
	require.ErrorContains(t, err, "buildah build: exit status 1")
	for _, verb := range []string{"pull", "build"} {
		assert.JSONEq(t, `{"ServerURL": "localhost:1", "Username": "ann", "Secret": "it's hush"}`, h.read(verb))
	}
	assert.Contains(t, h.read("seen"), `"credHelpers":{"localhost:1":"thesis-0"}`)
	assert.NotContains(t, h.read("seen"), "hush")
}
