// Package engine talks to a Docker engine: it connects, provides and identifies
// images, runs containers, and removes by label what thesis made. No call waits
// for ever. Where there is no engine, a Command builds with Podman or Buildah.
package engine

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/config/configfile"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/api/types/versions"
	"github.com/docker/docker/client"

	"github.com/thesis/thesis/internal/stall"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// TimeoutVariable overrides defaultTimeout.
	TimeoutVariable = "THESIS_DOCKER_TIMEOUT"
	defaultTimeout  = time.Minute
	oldestAPI       = "1.41"
)

// Engine is a connection. It is safe for concurrent use.
type Engine struct {
	// Host is the engine's address, as in DOCKER_HOST.
	Host    string
	Version types.Version

	api     *client.Client
	env     func(string) string
	config  *configfile.ConfigFile
	timeout time.Duration

	creatingVolume, askingInfo sync.Mutex
	knownInfo                  *system.Info
}

// Connect finds the engine that the docker command would use, given the
// environment that env looks up, and makes sure that it answers.
func Connect(ctx context.Context, env func(string) string) (*Engine, error) {
	return ConnectWithin(ctx, env, defaultTimeout)
}

// ConnectWithin is Connect for one who can do without an engine, and gives it only so long to answer at first,
// unless TimeoutVariable is set.
func ConnectWithin(ctx context.Context, env func(string) string, patience time.Duration) (*Engine, error) {
	e := &Engine{env: env, timeout: defaultTimeout}
	var err error
	if text := env(TimeoutVariable); text != "" {
		if e.timeout, err = time.ParseDuration(text); err != nil || e.timeout <= 0 {
			return nil, schema.ConfigInvalid.Reason("%s=%q is not a duration such as 90s", TimeoutVariable, text)
		}
		patience = e.timeout
	}
	home, _ := os.UserHomeDir()
	dir := cmp.Or(env("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	if e.config, err = loadConfig(filepath.Join(dir, config.ConfigFileName)); err != nil {
		return nil, schema.ConfigInvalid.Reason("reading Docker's settings: %v", err)
	}
	if e.Host, e.api, err = newClient(env, dir, e.config.CurrentContext); err != nil {
		return nil, schema.ConfigInvalid.Reason("choosing a Docker engine: %v", err).
			Try("correct DOCKER_HOST, or choose one of: docker context ls")
	}
	if err := e.greet(ctx, patience); err != nil {
		_ = e.api.Close()
		return nil, err
	}
	return e, nil
}

func (e *Engine) greet(parent context.Context, patience time.Duration) (err error) {
	ctx, cancel := stall.WithTimeout(parent, patience, nil)
	defer cancel()
	e.Version, err = e.api.ServerVersion(ctx)
	switch {
	case parent.Err() != nil:
		return context.Cause(parent)
	case errors.Is(err, fs.ErrPermission):
		return schema.EngineUnreachable.Reason("this user may not use the Docker engine at %s", e.Host).
			Try("join the docker group and log in again, or use a rootless engine")
	case ctx.Err() != nil:
		return schema.EngineLost.Reason("the Docker engine at %s did not answer in %s", e.Host, patience).
			Try("restart Docker")
	case client.IsErrConnectionFailed(err) && e.local():
		return schema.EngineUnreachable.Reason("no Docker engine is listening at %s", e.Host)
	case err != nil:
		return schema.EngineUnreachable.Reason("no Docker engine answers at %s: %v", e.Host, err)
	case versions.LessThan(e.Version.APIVersion, oldestAPI):
		return schema.HostUnfit.Reason("the engine at %s is Docker %s", e.Host, e.Version.Version).Try("upgrade to Docker 20.10 or later")
	}
	return nil
}

// Place names the engine as a source of images.
func (e *Engine) Place() string { return "the engine at " + e.Host }

// Close drops the connection.
func (e *Engine) Close() { _ = e.api.Close() }

// Ask makes one call, under the deadline. If the engine fails to answer, as
// opposed to refusing, the error is an engine.lost reason.
func Ask[T any](ctx context.Context, e *Engine, what string, call func(context.Context, *client.Client) (T, error)) (T, error) {
	limited, cancel := stall.WithTimeout(ctx, e.timeout, nil)
	defer cancel()
	answer, err := call(limited, e.api)
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		return answer, schema.EngineLost.Reason("%s: the Docker engine did not answer in %s", what, e.timeout)
	}
	return answer, explain(ctx, what, err)
}

// Do is Ask for a call with no answer.
func (e *Engine) Do(ctx context.Context, what string, call func(context.Context, *client.Client) error) error {
	_, err := Ask(ctx, e, what, func(ctx context.Context, api *client.Client) (struct{}, error) { return struct{}{}, call(ctx, api) })
	return err
}

func explain(ctx context.Context, what string, err error) error {
	_, broken := errors.AsType[*net.OpError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s: %w", what, context.Cause(ctx))
	case broken, client.IsErrConnectionFailed(err), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return schema.EngineLost.Reason("%s: the Docker engine has stopped", what)
	}
	return fmt.Errorf("%s: %w", what, err)
}

// Alive makes sure that the engine takes new connections. One that is shutting
// down does not, though it still serves old ones while it stops every container.
func (e *Engine) Alive(ctx context.Context) error {
	return e.Do(ctx, "checking on the engine", func(ctx context.Context, _ *client.Client) error {
		return e.request(ctx, http.MethodHead, "/_ping", func(*http.Response) error { return nil })
	})
}

// request makes a request on a connection of its own.
func (e *Engine) request(ctx context.Context, method, path string, read func(*http.Response) error) error {
	conn, err := e.api.Dialer()(ctx)
	if err != nil {
		return errors.Join(io.EOF, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := io.WriteString(conn, method+" "+path+" HTTP/1.0\r\n\r\n"); err != nil {
		return err
	}
	reply, err := http.ReadResponse(bufio.NewReader(conn), &http.Request{Method: method})
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	// This comes first, or closing the body would read the rest of it.
	defer conn.Close()
	return read(reply)
}

// Watch stands in for a deadline on a call that may rightly last for ever. The
// context that it returns ends, with the cause, once the engine is lost.
func (e *Engine) Watch(parent context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for tick := time.Tick(time.Second); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				if err := e.Alive(ctx); err != nil {
					cancel(err)
				}
			}
		}
	}()
	return ctx, func() { cancel(nil); <-done }
}

// Lost reports whether err says that the engine stopped answering.
func Lost(err error) bool {
	return err != nil && schema.ReasonOf(err, schema.HostError).Code == schema.EngineLost
}
