package release

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/testenv/registry"
	"github.com/thesis/thesis/internal/testenv/testimage"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// nodeAddress is where the private cluster's pods reach its node.
const nodeAddress = "10.250.0.1"

// kvImage runs the fixture as a user of its own, and only if its owners and modes were kept.
func kvImage(t *testing.T, bug string) v1.Image {
	const entrypoint = `[ -u /special ] && [ -g /special ] && [ -O /special ] && [ -O /data ] && exec /kv "$@"`
	return testimage.Pack(t, testimage.Image{
		Contents: testimage.Contents{Applets: []string{"sh"}, Files: map[string]testimage.File{
			"/kv":      {From: filepath.Join(harness.Bin, "kv")},
			"/data/":   {UID: 999, GID: 999, Mode: 0o700},
			"/special": {UID: 999, GID: 999, Mode: 0o6755},
		}},
		Config: v1.Config{
			User: "999:999", Env: []string{"KV_BUG=" + bug}, Entrypoint: []string{"sh", "-c", entrypoint, "kv"},
		},
	})
}

// withRegistry gives the tenant a registry with a password and a certificate of its own, and services that run its
// image kv:1. It returns the registry, and its address on the node.
func (n *tenant) withRegistry(bug string) (_ *registry.Registry, address string) {
	t := n.T
	r := registry.Start(t, registry.NoEngine, registry.Basic)
	r.PushImage(t, "kv:1", kvImage(t, bug))

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.ParseIP(nodeAddress)},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	front := &httptest.Server{
		Config: &http.Server{Handler: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: r.Address})},
		TLS:    &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}},
	}
	ns, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", n.cluster.Init))
	require.NoError(t, err)
	defer ns.Close()
	require.NoError(t, netns.Do(ns, func() (err error) {
		front.Listener, err = net.Listen("tcp", nodeAddress+":0")
		return err
	}))
	front.StartTLS()
	t.Cleanup(front.Close)
	address = front.Listener.Addr().String()

	docker := harness.NewProject(t)
	docker.Write("config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, address, account))
	docker.Write("certs.d/"+address+"/ca.crt",
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	n.Project = n.With("DOCKER_CONFIG="+docker.Dir, "NO_PROXY="+nodeAddress)
	compose := "services:\n"
	for _, name := range []string{"n1", "n2", "n3"} {
		compose += fmt.Sprintf(`  %[1]s:
    image: %[2]s/kv:1
    command: ["-self=%[1]s:8080", "-peers=n1:8080,n2:8080,n3:8080", "-data=/data"]
    volumes: [/data]
`, name, address)
	}
	n.Write("compose.yaml", compose)
	// The program that the fixture's action runs is no service's now, so the lock covers it.
	n.Lock()
	return r, address
}

var account = base64.StdEncoding.EncodeToString([]byte(registry.User + ":" + registry.Password))

func imagesPassAsTheClientsSystem(n *tenant) {
	r, address := n.withRegistry("")
	testimage.SaveAs(n.T, n.Path("kv.tar"), kvImage(n.T, ""), "kv:saved")
	// That bug needs a loss of power, and so only gives the version a digest of its own.
	r.PushImage(n.T, "kv:2", kvImage(n.T, "no-fsync"))
	n.Edit("compose.yaml", "  n2:\n", "  n2:\n    x-thesis: {image: ./kv.tar, versions: {next: {image: '"+address+"/kv:2'}}}\n")
	n.Edit("thesis.yaml", "proc.kill(n2)", "proc.upgrade(n2, to=next)")
	n.Lock()
	n.Edit("compose.yaml", "  n3:\n", "  n3:\n    x-thesis: {program: in-no-image}\n")
	plan := n.send("run", 2, "--dry-run").Exits(0)
	require.Contains(n.T, plan.Err.String(), "for n1, each pod would pull "+address+"/kv@sha256:")

	c := n.send("run", 2)
	hasTold(c, "created the Job")
	r.PushImage(n.T, "kv:1", kvImage(n.T, "stale-lease"))
	hasTold(c, "booting")
	seen := n.kubectl("", "get", "jobs,pods,configmaps,secrets,events", "-o", "yaml")
	require.NotContains(n.T, seen, "privileged: true")
	v := n.ends(c, 0)
	seen += c.Out.String() + c.Err.String() + plan.Out.String() + plan.Err.String()
	require.NotContains(n.T, seen, registry.Password)
	require.NotContains(n.T, seen, account)

	// A shard with no worlds only says what it would test.
	here := func() schema.Digest {
		own := n.With("XDG_CACHE_HOME=" + n.T.TempDir())
		return own.Run(2, "--backend", "embedded", "--seed", "7", "--shard", "2/3").System.Digest
	}
	require.NotEqual(n.T, v.System.Digest, here(), "the tag has moved")
	r.PushImage(n.T, "kv:1", kvImage(n.T, ""))
	require.Equal(n.T, v.System.Digest, here())
}

func aBugInAnImageFails(n *tenant) {
	n.withRegistry("stale-lease")
	v := n.ends(n.send("run", 2), 1)
	require.Contains(n.T, v.System.Services[0].Pulled, "/kv@sha256:")
	n.Thesis(0, "runs", "verify", "--rejudge", v.Run)
}

func aPodThatCannotGetTheClientsSystemRunsNothing(n *tenant) {
	r, _ := n.withRegistry("")
	// The pod's own is another file.
	n.Edit("compose.yaml", "volumes: [/data]", `volumes: [/data, "/etc/hosts:/hosts:ro"]`)
	n.refuses(n.send("run", 1), schema.KubernetesOtherSystem, "/etc/hosts")

	r.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if strings.HasPrefix(request.Header.Get("X-Forwarded-For"), nodeAddress) {
			next.ServeHTTP(w, request)
		} else {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	n.refuses(n.send("run", 1), schema.ImageUnavailable, "shard 0/1")
}
