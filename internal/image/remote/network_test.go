package remote

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stock is a registry that serves whatever it is given, as a real one would not.
type stock map[string]string

func (s stock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if content, ok := s[path.Base(r.URL.Path)]; ok || r.URL.Path == "/v2/" {
		_, _ = io.WriteString(w, content)
	} else {
		http.NotFound(w, r)
	}
}

// add returns the descriptor of some content, with more fields.
func (s stock) add(mediaType, content, more string) string {
	sum := digest.FromString(content)
	s[sum.String()] = content
	return fmt.Sprintf(`{"mediaType": %q, "digest": %q, "size": %d %s}`, mediaType, sum, len(content), more)
}

func manifestOf(config string, layers ...string) string {
	return fmt.Sprintf(`{"schemaVersion": 2, "config": %s, "layers": [%s]}`, config, strings.Join(layers, ","))
}

func indexOf(entries ...string) string {
	return fmt.Sprintf(`{"schemaVersion": 2, "manifests": [%s]}`, strings.Join(entries, ","))
}

// newStock holds an image of no layers as "latest".
func newStock() stock {
	s := stock{}
	s["latest"] = manifestOf(s.add(oci.MediaTypeImageConfig, "{}", ""))
	return s
}

// serve returns the name of a repository.
func serve(t *testing.T, handler http.Handler) (name string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String() + "/app"
}

func serveTLS(t *testing.T, handler http.Handler) (server *httptest.Server, name string) {
	server = httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, server.Listener.Addr().String() + "/app"
}

// fromAfar takes the loopback for another machine.
func fromAfar(t *testing.T) *puller {
	p := newPuller(t)
	p.isLoopback = func(context.Context, string) bool { return false }
	return p
}

func TestWhatIsNotAnImageIsRefusedByName(t *testing.T) {
	isolate(t)
	s := newStock()
	config, layer := s.add(oci.MediaTypeImageConfig, "{}", ""), oci.MediaTypeImageLayerGzip
	attestation := s.add(oci.MediaTypeImageManifest, s["latest"],
		`, "annotations": {"vnd.docker.reference.type": "attestation-manifest"}`)
	nested := s["latest"]
	for range maxIndexes + 1 {
		nested = indexOf(s.add(oci.MediaTypeImageIndex, nested, ""))
	}
	name := serve(t, s)
	for want, manifest := range map[string]string{
		"schema 1":                    `{"schemaVersion": 1, "fsLayers": []}`,
		"not a manifest":              "<html>",
		"manifest is larger":          strings.Repeat(" ", maxManifest+1),
		`artifact of the type "helm"`: manifestOf(s.add("helm", "{}", "")),
		`layer of the type "sbom"`:    manifestOf(config, s.add("sbom", "", "")),
		"foreign layer":               manifestOf(config, s.add(layer, "", `, "urls": ["http://127.0.0.1:1/"]`)),
		"list 1 and 0 layers":         manifestOf(config, s.add(layer, "", "")),
		"a size below zero":           manifestOf(config, s.add(layer, "", `, "size": -1`)),
		"that is not sha256":          manifestOf(config, s.add(layer, "", `, "digest": "../x"`)),
		"settings are larger":         manifestOf(s.add(oci.MediaTypeImageConfig, "{}", `, "size": 99999999`)),
		"settings cannot be read":     manifestOf(s.add(oci.MediaTypeImageConfig, "[]", "")),
		"index lists no image":        indexOf(attestation),
		"index has a digest":          indexOf(`{"digest": "latest"}`),
		"more than 4 indexes":         nested,
	} {
		s["odd"] = manifest
		assert.Contains(t, newPuller(t).refusal(name+":odd").Message, want)
	}
}

func TestAnIndexIsReadPastItsAttestations(t *testing.T) {
	var index oci.Index
	require.NoError(t, json.Unmarshal([]byte(indexOf(
		`{"digest": "a", "platform": {"os": "unknown", "architecture": "unknown"}}`,
		`{"digest": "b", "platform": {"os": "linux", "architecture": "mips"}, "artifactType": "signature"}`,
		`{"digest": "c", "platform": {"os": "linux", "architecture": "mips"}}`)), &index))
	entry, err := pick(index.Manifests, "linux/mips")
	require.NoError(t, err)
	assert.EqualValues(t, "c", entry.Digest)
	_, err = pick(index.Manifests, "linux/s390x")
	assert.EqualError(t, err, "it has no image for the platform linux/s390x, only for linux/mips")
}

func TestOnlyTheLoopbackMayDoWithoutTLS(t *testing.T) {
	home := isolate(t)
	plain := serve(t, newStock())
	assert.Contains(t, fromAfar(t).refusal(plain).Message, "plain HTTP")

	server, secure := serveTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/moved") {
			http.Redirect(w, r, "http://"+plain+"/latest?signature=secret", http.StatusFound)
		} else {
			newStock().ServeHTTP(w, r)
		}
	}))
	newPuller(t).mustPull(secure)
	assert.Contains(t, fromAfar(t).refusal(secure).Hint, "/etc/docker/certs.d/"+path.Dir(secure)+"/ca.crt")

	folder := filepath.Join(home, ".docker/certs.d", path.Dir(secure))
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	write(t, folder+"/ca.crt", string(authority))
	write(t, folder+"/bad.crt", "nothing")
	write(t, folder+"/keyless.cert", "nothing")
	p := fromAfar(t)
	p.mustPull(secure)
	assert.Len(t, p.notes, 2, "each unusable file is named")
	why := p.refusal(secure + ":moved")
	assert.Contains(t, why.Message, "plain HTTP")
	assert.NotContains(t, why.Message, "secret")

	for host, want := range map[string]bool{
		"localhost": true, "127.0.0.2": true, "::1": true, "10.0.0.1": false, "192.168.1.1": false, "a.local": false,
		"127.0.0.1.example": false,
	} {
		assert.Equal(t, want, namesLoopback(host), host)
	}
}

func TestADeadOrSilentRegistryIsGivenUp(t *testing.T) {
	isolate(t)
	dead := httptest.NewServer(nil)
	dead.Close()
	p := newPuller(t)
	assert.Contains(t, p.refusal(dead.Listener.Addr().String()+"/app").Message, "connection refused")
	assert.Empty(t, p.notes)
	assert.Contains(t, fromAfar(t).refusal(dead.Listener.Addr().String()+"/app").Message, "connection refused")

	p.patience.silence = 20 * time.Millisecond
	silent := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	assert.Contains(t, p.refusal(silent).Message, "it said nothing for 20ms, at the last of 2 tries")
}

func TestAnIdentityTokenIsExchangedAndNoSecretIsQuoted(t *testing.T) {
	isolate(t)
	name := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch sent := r.Header.Get("Authorization"); {
		case r.URL.Path == "/token" && r.PostFormValue("refresh_token") == "secret-good":
			_, _ = io.WriteString(w, `{"access_token": "secret-access"}`)
		case r.URL.Path == "/token":
			fmt.Fprintf(w, `{"refresh_token": "secret-new"}`)
		case sent != "Bearer secret-access":
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s/token"`, r.Host))
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasSuffix(r.URL.Path, "/echo"):
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"errors": [{"message": "got %s for secret-good\u001b"}]}`, sent)
		default:
			newStock().ServeHTTP(w, r)
		}
	}))
	writeConfig(t, `{"auths": {%q: {"identitytoken": "secret-good"}}}`, path.Dir(name))
	newPuller(t).mustPull(name)
	assert.Contains(t, newPuller(t).refusal(name+":echo").Message, `400 Bad Request: got Bearer ... for ...\x1b`)
	writeConfig(t, `{"auths": {%q: {"identitytoken": "secret-old"}}}`, path.Dir(name))
	assert.Regexp(t, "no token in bearer response$", newPuller(t).refusal(name).Message)
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	after := func(header string) time.Duration {
		busy, _ := busyOf(&http.Response{Header: http.Header{"Retry-After": {header}}})
		return busy.after
	}
	assert.Equal(t, 7*time.Second, after("7"))
	assert.InDelta(t, time.Hour, after(time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)), float64(time.Minute))
	assert.Greater(t, after(strings.Repeat("9", 30)), time.Hour)
	assert.Zero(t, after("-1"))
}
