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

// Registry is a running registry.
type Registry struct {
	// Address is the HOST:PORT at which the engine reaches it.
	Address string

	client *http.Client
	tokens *issuer
}

// Start runs an empty registry until the test ends. enginePID is a process in the engine's network.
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
	r := &Registry{Address: Serve(t, enginePID, routes), client: &http.Client{Transport: transport}}

	settings := fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {net: unix, addr: %q}\n",
		filepath.Join(dir, "data"), socket)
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
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	require.Eventually(t, func() bool {
		conn, err := transport.DialContext(t.Context(), "", "")
		return err == nil && conn.Close() == nil
	}, time.Minute, 10*time.Millisecond, "docker-registry did not start")
	return r
}

// Serve serves HTTP on the loopback of the engine's network until the test ends, and returns the HOST:PORT.
func Serve(t testing.TB, enginePID int, handler http.Handler) (address string) {
	t.Helper()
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
