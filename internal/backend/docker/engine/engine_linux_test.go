package engine_test

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/dockertest"
	"github.com/thesis/thesis/pkg/schema"
)

func requireCode(t *testing.T, err error, code schema.Code, words string) (hint string) {
	t.Helper()
	require.ErrorContains(t, err, words)
	reason := schema.ReasonOf(err, schema.InternalError)
	require.Equal(t, code, reason.Code, reason.Message)
	return reason.Hint
}

func TestConnectSaysWhyItCannot(t *testing.T) {
	t.Parallel()
	connect := func(host string, more ...string) error {
		_, err := engine.Connect(t.Context(), dockertest.Env(t, host, more...))
		return err
	}
	requireCode(t, connect(testenv.NoDocker), schema.EngineUnreachable, "no Docker engine is listening at "+testenv.NoDocker)
	requireCode(t, connect("carrier-pigeon://"), schema.ConfigInvalid, "carrier-pigeon")
	requireCode(t, connect(testenv.NoDocker, engine.TimeoutVariable, "30"), schema.ConfigInvalid, "not a duration")
	requireCode(t, connect("", "DOCKER_CONTEXT", "gone"), schema.ConfigInvalid, `no Docker context "gone"`)
	broken := dockertest.Write(t, map[string]string{"config.json": "{"})
	requireCode(t, connect(testenv.NoDocker, "DOCKER_CONFIG", broken), schema.ConfigInvalid, filepath.Join(broken, "config.json"))

	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	requireCode(t, connect("tcp://"+silent.Addr().String(), engine.TimeoutVariable, "50ms"), schema.EngineLost, "did not answer in 50ms")
}

func TestConnectFollowsTheDockerCommand(t *testing.T) {
	t.Parallel()
	host := testenv.NeedDocker(t)
	files := map[string]string{"config.json": "\ufeff{\r\n\"currentContext\": \"good\"}"}
	for name, at := range map[string]string{"good": host, "bad": testenv.NoDocker} {
		files["contexts/meta/"+schema.Sum([]byte(name)).String()+"/meta.json"] =
			fmt.Sprintf(`{"Name":%q,"Metadata":{},"Endpoints":{"docker":{"Host":%q,"SkipTLSVerify":false}}}`, name, at)
	}
	dir := dockertest.Write(t, files)
	require.Equal(t, host, dockertest.Connect(t, "", "DOCKER_CONFIG", dir).Host)
	require.Equal(t, host, dockertest.Connect(t, host, "DOCKER_CONFIG", dir, "DOCKER_CONTEXT", "bad").Host)
	_, err := engine.Connect(t.Context(), dockertest.Env(t, "", "DOCKER_CONFIG", dir, "DOCKER_CONTEXT", "bad"))
	requireCode(t, err, schema.EngineUnreachable, testenv.NoDocker)
}

func TestAFrozenEngineHangsNothing(t *testing.T) {
	t.Parallel()
	own := testenv.OwnDocker(t)
	e := dockertest.Connect(t, own.Host)
	e.SetTimeout(100 * time.Millisecond)
	require.NoError(t, syscall.Kill(own.Daemon, syscall.SIGSTOP))
	defer func() { require.NoError(t, syscall.Kill(own.Daemon, syscall.SIGCONT)) }()
	require.Eventually(t, func() bool {
		stopped, threads, _ := procfs.Family(own.Daemon).Stopped(t.Context())
		return threads > 0 && stopped > 0 && e.Alive(t.Context()) != nil
	}, time.Minute, time.Millisecond)
	dir := dockertest.Write(t, nil)
	for name, call := range map[string]func(context.Context) error{
		"inspect": func(ctx context.Context) error { _, err := e.Inspect(ctx, "x"); return err },
		"attach":  func(ctx context.Context) error { _, err := e.Attach(ctx, "x", false); return err },
		"purge":   func(ctx context.Context) error { return e.Purge(ctx, "x", nil) },
		"agent":   func(ctx context.Context) error { _, err := e.StartAgent(ctx, engine.AgentOptions{}); return err },
		"obtain": func(ctx context.Context) error {
			_, err := e.Obtain(ctx, "x", "", system.PullNever, quiet)
			return err
		},
		"build": func(ctx context.Context) error {
			_, err := e.Build(ctx, system.Build{Context: dir, Inline: "FROM scratch"}, "", quiet)
			return err
		},
		"wait": func(ctx context.Context) error {
			ctx, stop := e.Watch(ctx)
			defer stop()
			_, err := e.Await(ctx, "x", container.WaitConditionNextExit)()
			return err
		},
	} {
		t.Run(name, func(t *testing.T) { requireCode(t, call(t.Context()), schema.EngineLost, "did not answer in 100ms") })
	}
}

func quiet(string) {}
