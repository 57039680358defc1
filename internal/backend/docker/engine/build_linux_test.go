package engine_test

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	imagetypes "github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/dockertest"
	realregistry "github.com/thesis/thesis/internal/testenv/registry"
	"github.com/thesis/thesis/pkg/schema"
)

func TestMain(m *testing.M) {
	echo()
	cache, err := os.MkdirTemp("", "cache")
	if err != nil || os.Setenv("XDG_CACHE_HOME", cache) != nil {
		panic("no folder for the cache")
	}
	defer os.RemoveAll(cache)
	m.Run()
}

func TestABuiltImageIsKnownByItsContent(t *testing.T) {
	t.Parallel()
	e := dockertest.Connect(t, testenv.NeedDocker(t))
	dir := dockertest.Write(t, map[string]string{
		"context/a": "one", "context/ignored": "1", "context/.dockerignore": "ignored", "context/.prothesis/lock": "1",
		"Elsewhere": "FROM scratch AS wanted\r\nARG MODE\r\nENV MODE=$MODE\r\nCOPY . /new/folder/\r\n" +
			"HEALTHCHECK --timeout=3s CMD probe it\r\nFROM scratch\r\nCOPY missing /\r\n",
	})
	b := system.Build{
		Context: filepath.Join(dir, "context"), Dockerfile: filepath.Join(dir, "Elsewhere"),
		Target: "wanted", Args: map[string]string{"MODE": "x"}, NoCache: true,
	}
	var said []string
	build := func(change map[string]string) engine.Image {
		for name, text := range change {
			path := filepath.Join(b.Context, name)
			require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
			require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
		}
		image, err := e.Build(t.Context(), b, "", func(line string) { said = append(said, line) })
		require.NoError(t, err)
		return image
	}
	first := build(nil)
	require.Equal(t, &system.Health{Command: []string{"/bin/sh", "-c", "probe it"}, Timeout: 3 * time.Second}, first.Health)
	require.Contains(t, strings.Join(said, "\n"), "COPY . /new/folder/")

	cold := build(map[string]string{"a": "one", "ignored": "2", ".prothesis/lock": "2"})
	require.NotEqual(t, first.ID, cold.ID)
	require.Equal(t, first.Digest, cold.Digest)
	edited := build(map[string]string{"a": "two"})
	require.NotEqual(t, first.Digest, edited.Digest)
	b.Args["MODE"] = "y"
	require.NotEqual(t, edited.Digest, build(nil).Digest)

	b.Target = ""
	_, err := e.Build(t.Context(), b, "", quiet)
	requireCode(t, err, schema.ImageBuildFailed, "missing")
	require.NoError(t, os.WriteFile(b.Dockerfile, nil, 0o644))
	_, err = e.Build(t.Context(), b, "", quiet)
	requireCode(t, err, schema.ConfigInvalid, b.Dockerfile+" is empty")
	b.Dockerfile += ".absent"
	_, err = e.Build(t.Context(), b, "", quiet)
	requireCode(t, err, schema.ConfigInvalid, "Elsewhere.absent")
}

// workshop builds on the shared engine, from an image with a shell.
type workshop struct {
	*testing.T
	engine *engine.Engine
	// base is the image with the shell, and said the lines of the last build.
	base string
	said string
}

func newWorkshop(t *testing.T, env ...string) *workshop {
	w := &workshop{T: t, engine: dockertest.Connect(t, testenv.NeedDocker(t), env...)}
	w.base = "shell-" + strings.ToLower(t.Name())
	dockertest.Pack(t, w.engine, w.base, "sh", "cat", "sleep")
	return w
}

func (w *workshop) build(b system.Build) (engine.Image, error) {
	if b.Context == "" {
		b.Context = w.TempDir()
	}
	b.Inline, w.said = strings.ReplaceAll(b.Inline, "SHELL_IMAGE", w.base), ""
	return w.engine.Build(w.Context(), b, "", func(line string) { w.said += line + "\n" })
}

func (w *workshop) mustBuild(b system.Build) engine.Image {
	w.Helper()
	image, err := w.build(b)
	require.NoError(w, err, w.said)
	return image
}

func enginePID(t *testing.T) int {
	testenv.NeedDocker(t)
	pid, err := strconv.Atoi(os.Getenv("THESIS_TEST_DOCKER_PID"))
	testenv.Need(t, "a private engine", err)
	return pid
}

func needBuildKit(t *testing.T) {
	if os.Getenv("THESIS_ENGINE") == "podman" {
		testenv.Need(t, "BuildKit", errors.New("the engine is Podman"))
	}
}

func TestABuildIsGivenAllThatItAsksFor(t *testing.T) {
	t.Parallel()
	hub := realregistry.Start(t, enginePID(t), realregistry.Token)
	public := hub.Push(t, "public/data", realregistry.Image{Files: map[string]string{"public": "anyone's"}})
	w := newWorkshop(t)
	dir := dockertest.Write(t, map[string]string{
		"main/kept": "", "main/.containerignore": ".containerignore", "main/.dockerignore": ".*ignore",
		"main/.prothesis/lock": "", "token": "_authToken=from-a-file\n",
		"more/kept": "", "more/ignored": "", "more/.dockerignore": "ignored\n.dockerignore", "more/.prothesis/lock": "",
	})
	service := system.Build{Context: dir, Inline: "FROM " + w.base + "\nENV ORIGIN=service"}
	w.mustBuild(service)
	b := system.Build{
		Context: filepath.Join(dir, "main"), Target: "app", NoCacheStages: []string{"app"},
		Args: map[string]string{"KEY": "from-an-argument"}, Hidden: map[string]string{"from-an-argument": "KEY"},
		ExtraHosts: []string{"far:10.1.2.3"}, Labels: map[string]string{"made": "here"},
		Contexts: []system.NamedContext{
			{Name: "more", Source: filepath.Join(dir, "more")},
			{Name: "data:1", Source: system.ImageContext + public},
			{Name: "app", Source: system.ImageContext + engine.BuildTag(service, ""), Service: "a", Implied: true},
		},
		Secrets: []system.BuildSecret{
			{ID: "file", File: filepath.Join(dir, "token")}, {ID: "env", Value: "from-a-variable"},
		},
		Inline: `FROM scratch AS unneeded
			COPY missing /
			FROM app AS app
			ARG KEY
			COPY . /main/
			COPY --from=more . /more/
			COPY --from=data:1 /public /
			RUN --mount=type=secret,id=file --mount=type=secret,id=env cd /run/secrets && cat file env && echo && \
				[ "$(cat file env)" = "$(printf '_authToken=from-%s\nfrom-%s' a-file a-variable)" ]
			RUN echo "$ORIGIN $(cat /public) $KEY" /main/* /main/.??* /more/* /more/.??*; cat /etc/hosts`,
	}
	image := w.mustBuild(b)
	require.Contains(t, w.said, "service anyone's ${KEY} /main/kept /main/.??* /more/kept /more/.??*\n")
	require.Regexp(t, `10\.1\.2\.3\s+far`, w.said)
	require.NotRegexp(t, "from-(a-file|a-variable|an-argument)", w.said)
	about, err := engine.Ask(t.Context(), w.engine, "inspecting",
		func(ctx context.Context, api *client.Client) (imagetypes.InspectResponse, error) {
			return api.ImageInspect(ctx, image.ID)
		})
	require.NoError(t, err)
	require.Equal(t, "here", about.Config.Labels["made"])

	b.Inline = "FROM SHELL_IMAGE AS app\n" +
		"RUN --mount=type=secret,id=env for i in 1 2 3 4 5 6 7 8 9 10; do echo line $i.; done; " +
		"cat /run/secrets/env; exit 3"
	_, err = w.build(b)
	requireCode(t, err, schema.ImageBuildFailed, "its last output:\nline 2.\n")
	require.True(t, strings.HasSuffix(err.Error(), "line 10.\n***"), err.Error())
}

func TestABuildLogsInToARegistry(t *testing.T) {
	for name, access := range map[string]realregistry.Access{"basic": realregistry.Basic, "token": realregistry.Token} {
		t.Run(name, func(t *testing.T) {
			hub := realregistry.Start(t, enginePID(t), access)
			build := func(repository, settings string) error {
				base := hub.Push(t, repository, realregistry.Image{Files: map[string]string{repository: name}})
				e := dockertest.Connect(t, testenv.NeedDocker(t), "DOCKER_CONFIG", settings)
				_, err := e.Build(t.Context(), system.Build{Context: t.TempDir(), Inline: "FROM " + base}, "", quiet)
				return err
			}
			refused := build("unknown", t.TempDir())
			requireCode(t, refused, schema.ImageBuildFailed, hub.Address)
			assert.Contains(t, schema.ReasonOf(refused, schema.HostError).Hint, "docker login", refused)
			require.NoError(t, build("stored", hub.Login(t)))

			helped := dockertest.Write(t, map[string]string{
				"config.json": fmt.Sprintf(`{"credHelpers":{%q:"test"}}`, hub.Address),
			})
			if access == realregistry.Token {
				require.NoError(t, build("public/app", helped), "the helper is missing, and not needed")
			}
			helper := fmt.Sprintf("#!/bin/sh\necho '{\"Username\":%q,\"Secret\":%q}'\n",
				realregistry.User, realregistry.Password)
			require.NoError(t, os.WriteFile(filepath.Join(helped, "docker-credential-test"), []byte(helper), 0o755))
			t.Setenv("PATH", helped+":"+os.Getenv("PATH"))
			require.NoError(t, build("helped", helped))
		})
	}
}

func TestTheSyntaxLineNamesAFrontend(t *testing.T) {
	t.Parallel()
	needBuildKit(t)
	hub := realregistry.Start(t, enginePID(t), realregistry.Token)
	program, err := os.ReadFile(testenv.NeedProgram(t, "busybox"))
	require.NoError(t, err)
	frontend := hub.Push(t, "frontend:1", realregistry.Image{
		Files:  map[string]string{"sh": string(program)},
		Config: oci.ImageConfig{Entrypoint: []string{"/sh", "-c", "exit 42"}},
	})
	w := newWorkshop(t, "DOCKER_CONFIG", hub.Login(t))
	_, err = w.build(system.Build{Inline: "# syntax=" + frontend + "\nFROM scratch"})
	requireCode(t, err, schema.ImageBuildFailed, "exit code: 42")
}

func TestTheEnginesHostHasAName(t *testing.T) {
	t.Parallel()
	needBuildKit(t)
	w := newWorkshop(t)
	w.mustBuild(system.Build{
		ExtraHosts: []string{"outside:host-gateway"}, Inline: "FROM SHELL_IMAGE\nRUN cat /etc/hosts", NoCache: true,
	})
	require.Regexp(t, `\d+\.1\s+outside`, w.said)
}

func TestPullRenewsBasesButNotAServicesImage(t *testing.T) {
	t.Parallel()
	hub, w := realregistry.Start(t, enginePID(t), realregistry.Open), newWorkshop(t)
	service := system.Build{Context: t.TempDir(), Inline: "FROM " + w.base}
	w.mustBuild(service)
	own := system.NamedContext{Name: "own", Source: system.ImageContext + engine.BuildTag(service, ""), Service: "a"}
	for version, contexts := range [][]system.NamedContext{{own}, {own}, nil} {
		files := map[string]string{"data": fmt.Sprint("version ", version)}
		data := hub.Push(t, "data", realregistry.Image{Files: files})
		from := map[bool]string{true: "own", false: "scratch"}[contexts != nil]
		b := system.Build{Pull: true, Contexts: contexts, Inline: "FROM " + from + "\nCOPY --from=" + data + " /data /"}
		got := w.mustBuild(b)
		b.Pull, b.Inline = false, "FROM "+from+"\nCOPY data /"
		b.Context = dockertest.Write(t, files)
		require.NoError(t, os.Chmod(filepath.Join(b.Context, "data"), 0o755))
		require.Equal(t, w.mustBuild(b).Digest, got.Digest, version)
	}
}

func TestAStepRunsUnderItsLimitsUntilItIsInterrupted(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	b := system.Build{
		Context: t.TempDir(), ShmSize: 3 << 20, Ulimits: []system.Ulimit{{Name: "nofile", Soft: 321, Hard: 654}},
		Inline: "FROM " + w.base + "\nRUN cat /proc/mounts; echo files $(ulimit -Sn) $(ulimit -Hn); sleep 1000",
	}
	ctx, interrupt := context.WithCancelCause(t.Context())
	defer interrupt(nil)
	signal := errors.New("interrupted")
	_, err := w.engine.Build(ctx, b, "", func(line string) {
		if w.said += line + "\n"; strings.HasPrefix(line, "  files ") {
			interrupt(signal)
		}
	})
	require.ErrorIs(t, err, signal)
	if strings.HasPrefix(w.engine.Version.Version, "20.") {
		require.Contains(t, w.said, "this engine builds without build.shm_size and build.ulimits")
		return
	}
	require.Contains(t, w.said, "files 321 654")
	require.Regexp(t, "/dev/shm .*size=3072k", w.said)
}

func TestAStepUsesAnSSHAgent(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	dockertest.Pack(t, w.engine, w.base, "sh", "ssh-add")
	keys, dir := agent.NewKeyring(), t.TempDir()
	var fingerprints []string
	for _, inFile := range []bool{true, false} {
		public, private, err := ed25519.GenerateKey(nil)
		require.NoError(t, err)
		known, err := ssh.NewPublicKey(public)
		require.NoError(t, err)
		fingerprints = append(fingerprints, ssh.FingerprintSHA256(known))
		block, err := ssh.MarshalPrivateKey(private, "")
		require.NoError(t, err)
		if inFile {
			require.NoError(t, os.WriteFile(filepath.Join(dir, "key"), pem.EncodeToMemory(block), 0o600))
		} else {
			require.NoError(t, keys.Add(agent.AddedKey{PrivateKey: private}))
		}
	}
	listener, err := net.Listen("unix", filepath.Join(dir, "agent"))
	require.NoError(t, err)
	var serving sync.WaitGroup
	defer serving.Wait()
	defer listener.Close()
	serving.Go(func() {
		if conn, err := listener.Accept(); err == nil {
			defer context.AfterFunc(t.Context(), func() { _ = conn.Close() })()
			_ = agent.ServeAgent(keys, conn)
		}
	})
	b := system.Build{
		SSH: []system.SSHAgent{
			{ID: "deploy", Path: filepath.Join(dir, "key")}, {ID: "default", Path: filepath.Join(dir, "agent")},
		},
		Inline:  "FROM SHELL_IMAGE\nRUN --mount=type=ssh,id=deploy ssh-add -l\nRUN --mount=type=ssh ssh-add -l",
		NoCache: true,
	}
	if _, err = w.build(b); os.Getenv("THESIS_ENGINE") == "podman" {
		requireCode(t, err, schema.ConfigInvalid, "build.ssh cannot be honoured")
		return
	}
	require.NoError(t, err)
	require.Regexp(t, "(?s)"+regexp.QuoteMeta(fingerprints[0])+".*"+regexp.QuoteMeta(fingerprints[1]), w.said)
	require.NoError(t, os.WriteFile(b.SSH[0].Path, []byte("no key"), 0o600))
	_, err = w.build(b)
	requireCode(t, err, schema.ConfigInvalid, "build.ssh: ")
}

func TestAContextMayBeAGitRepository(t *testing.T) {
	t.Parallel()
	w, git := newWorkshop(t), testenv.NeedProgram(t, "git")
	dir := dockertest.Write(t, map[string]string{
		"app.git/file":      "committed",
		"app.git/sub/Other": "FROM " + w.base + "\nCOPY file /\nRUN echo it is $(cat /file)",
	})
	for _, args := range []string{"init -b main", "add .", "-c user.name=a -c user.email=a@b commit -m first"} {
		cmd := exec.CommandContext(t.Context(), git, strings.Fields(args)...)
		cmd.Dir, cmd.Env = filepath.Join(dir, "app.git"), []string{}
		require.NoError(t, cmd.Run())
	}
	address := realregistry.Serve(t, enginePID(t), &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"},
	})
	url := "http://user:a-token@" + address + "/app.git#main"
	b := system.Build{Context: url, Dockerfile: "sub/Other", NoCache: true}
	_, err := w.build(b)
	if os.Getenv("THESIS_ENGINE") == "podman" {
		requireCode(t, err, schema.ConfigInvalid, "a build context that is a URL cannot be honoured")
		return
	}
	require.NoError(t, err)
	require.Contains(t, w.said, "  it is committed\n")
	w.mustBuild(system.Build{
		Contexts: []system.NamedContext{{Name: "source", Source: url}}, NoCache: true,
		Inline: "FROM SHELL_IMAGE\nCOPY --from=source file /\nRUN echo still $(cat /file)",
	})
	require.Contains(t, w.said, "  still committed\n")
	b.Context = strings.Replace(b.Context, "app.git", "absent.git", 1)
	_, err = w.build(b)
	requireCode(t, err, schema.ImageBuildFailed, "absent.git")
	require.NotContains(t, err.Error()+w.said, "a-token")
}

func TestABuildWhoseEngineStopsHasNotFailed(t *testing.T) {
	t.Parallel()
	own := testenv.OwnDocker(t)
	e := dockertest.Connect(t, own.Host)
	dockertest.Pack(t, e, "shell", "sh", "sleep")
	b := system.Build{Context: t.TempDir(), Inline: "FROM shell\nRUN echo begun; sleep 1000"}
	_, err := e.Build(t.Context(), b, "", func(line string) {
		if line == "  begun" {
			assert.NoError(t, syscall.Kill(own.Daemon, syscall.SIGTERM))
		}
	})
	requireCode(t, err, schema.EngineLost, "the Docker engine has stopped")
}

func TestBehindAProxyThatHidesBuildKitThePlainAPIBuilds(t *testing.T) {
	t.Parallel()
	needBuildKit(t)
	w := newWorkshop(t)
	socket := strings.TrimPrefix(w.engine.Host, "unix://")
	routes := http.NewServeMux()
	routes.Handle("/grpc", http.NotFoundHandler())
	routes.Handle("/", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine" },
		Transport: &http.Transport{
			DisableKeepAlives: true,
			DialContext:       func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) },
		},
	})
	proxy := httptest.NewServer(routes)
	defer proxy.Close()
	w.engine = dockertest.Connect(t, "tcp://"+proxy.Listener.Addr().String())
	b := system.Build{
		Ulimits: []system.Ulimit{{Name: "nofile", Soft: 321, Hard: 654}}, NoCache: true,
		Inline: "FROM SHELL_IMAGE\nRUN echo files $(ulimit -Sn)",
	}
	w.mustBuild(b)
	require.Contains(t, w.said, "  files 321\n")
	b.Secrets = []system.BuildSecret{{ID: "token"}}
	_, err := w.build(b)
	requireCode(t, err, schema.ConfigInvalid, "build.secrets cannot be honoured")
}
