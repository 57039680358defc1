package registry

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/testenv"
)

// The one account of every registry.
const (
	User     = "user"
	Password = "open-sesame"
)

// Access is how a registry knows its users.
type Access int

const (
	// Open asks for nothing.
	Open Access = iota
	// Basic asks for User and Password with each request.
	Basic
	// Token asks for a token, as Docker Hub does. Anyone gets one that pulls from under "public/".
	Token
)

// NoEngine takes the place of an engine's pid, for the loopback of this process.
const NoEngine = 0

// Registry is a running registry.
type Registry struct {
	// Address is the HOST:PORT at which it is reached.
	Address string

	data   string
	client *http.Client
	tokens *issuer
	front  atomic.Pointer[Front]
}

// Start runs an empty registry until the test ends. enginePID is a process in the engine's network, or NoEngine.
func Start(t testing.TB, enginePID int, access Access) *Registry {
	t.Helper()
	program := testenv.NeedProgram(t, "docker-registry")
	dir, err := os.MkdirTemp("", "registry") //nolint:usetesting // A test's folder may be too long for a socket.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "socket")
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}
	t.Cleanup(transport.CloseIdleConnections)

	// The registry cannot be handed a listener or tell the port that it chose, so the port is ours.
	routes := http.NewServeMux()
	routes.Handle("/", &httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", r.In.Host
	}})
	r := &Registry{data: filepath.Join(dir, "data"), client: &http.Client{Transport: transport}}
	r.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) { next.ServeHTTP(w, request) })
	r.Address = Serve(t, enginePID, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		(*r.front.Load())(w, request, routes)
	}))

	settings := fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {net: unix, addr: %q}\n",
		r.data, socket)
	switch access {
	case Open:
	case Basic:
		hash, err := bcrypt.GenerateFromPassword([]byte(Password), bcrypt.MinCost)
		require.NoError(t, err)
		settings += fmt.Sprintf("auth: {htpasswd: {realm: test, path: %q}}\n",
			write(t, dir, "htpasswd", User+":"+string(hash)))
	case Token:
		r.tokens = newIssuer(t)
		routes.Handle("/token", r.tokens)
		settings += fmt.Sprintf("auth: {token: {realm: %q, service: %s, issuer: %[2]s, rootcertbundle: %q}}\n",
			"http://"+r.Address+"/token", serviceName, write(t, dir, "root.pem", r.tokens.root()))
	}
	cmd := exec.CommandContext(t.Context(), program, "serve", write(t, dir, "config.yml", settings))
	cmd.Env = []string{} // It takes any REGISTRY_ variable for a setting, even Podman's REGISTRY_AUTH_FILE.
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	require.Eventually(t, func() bool {
		conn, err := transport.DialContext(t.Context(), "", "")
		return err == nil && conn.Close() == nil
	}, time.Minute, 10*time.Millisecond, "docker-registry did not start")
	return r
}

// Front answers a request in the registry's place, or passes it on to next.
type Front func(w http.ResponseWriter, request *http.Request, next http.Handler)

// Intercept gives front each request from now on, but those of a push.
func (r *Registry) Intercept(front Front) { r.front.Store(&front) }

// Stop makes the registry cut every request off unanswered.
func (r *Registry) Stop() {
	r.Intercept(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
}

// Blob is the file in which the registry keeps the layer, the settings or the manifest with a digest.
func (r *Registry) Blob(digest string) (path string) {
	algorithm, sum, _ := strings.Cut(digest, ":")
	return filepath.Join(r.data, "docker/registry/v2/blobs", algorithm, sum[:2], sum, "data")
}

// Serve serves HTTP on the loopback of the engine's network until the test ends, and returns the HOST:PORT.
func Serve(t testing.TB, enginePID int, handler http.Handler) (address string) {
	t.Helper()
	if enginePID == NoEngine {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	ns, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", enginePID))
	require.NoError(t, err)
	defer ns.Close()
	server := &httptest.Server{Config: &http.Server{Handler: handler}}
	require.NoError(t, netns.Do(ns, func() (err error) {
		server.Listener, err = net.Listen("tcp", "127.0.0.1:0")
		return err
	}))
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// Login returns a DOCKER_CONFIG whose config.json holds the account.
func (r *Registry) Login(t testing.TB) (dir string) {
	t.Helper()
	dir = t.TempDir()
	account := base64.StdEncoding.EncodeToString([]byte(User + ":" + Password))
	write(t, dir, "config.json", fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, r.Address, account))
	return dir
}

func write(t testing.TB, dir, name, text string) (path string) {
	t.Helper()
	path = filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
