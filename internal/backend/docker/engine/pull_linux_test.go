package engine_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/dockertest"
	realregistry "github.com/thesis/thesis/internal/testenv/registry"
	"github.com/thesis/thesis/pkg/schema"
)

const manifestType = "application/vnd.docker.distribution.manifest.v2+json"

// registry serves manifests and blobs by tag or digest, to one user.
type registry struct {
	sync.Map
	// shown, if set, holds back a layer's last byte until it ends. The engine relays only
	// the latest state of a download, and may never tell of one that is over at once.
	shown atomic.Pointer[context.Context]
}

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	data, found := r.Load(path.Base(request.URL.Path))
	switch user, password, _ := request.BasicAuth(); {
	case user != "user" || password != "secret":
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	case found:
		w.Header().Set("Content-Type", manifestType)
		body := data.([]byte)
		w.Header().Set("Content-Length", fmt.Sprint(len(body)))
		_, _ = w.Write(body[:len(body)-1])
		if shown := r.shown.Load(); shown != nil && body[0] != '{' {
			_ = http.NewResponseController(w).Flush()
			<-(*shown).Done()
		}
		_, _ = w.Write(body[len(body)-1:])
	case request.URL.Path != "/v2/":
		w.WriteHeader(http.StatusNotFound)
	}
}

func (r *registry) add(kind string, data []byte) (descriptor string) {
	digest := "sha256:" + schema.Sum(data).String()
	r.Store(digest, data)
	return fmt.Sprintf(`{"mediaType":"application/vnd.docker.%s","size":%d,"digest":%q}`, kind, len(data), digest)
}

// push makes "latest" an image of one file. The containerd store tells of no download before its first megabyte.
func (r *registry) push(t *testing.T, file string) {
	var layer, zipped bytes.Buffer
	files := tar.NewWriter(&layer)
	require.NoError(t, files.WriteHeader(&tar.Header{Name: file, Mode: 0o644, Size: 3e6}))
	_, _ = files.Write(make([]byte, 3e6))
	require.NoError(t, files.Close())
	zip, _ := gzip.NewWriterLevel(&zipped, gzip.NoCompression)
	_, _ = zip.Write(layer.Bytes())
	require.NoError(t, zip.Close())
	config := fmt.Appendf(nil, `{"architecture":%q,"os":"linux","config":{},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}`,
		runtime.GOARCH, schema.Sum(layer.Bytes()))
	manifest := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,"config":%s,"layers":[%s]}`,
		manifestType, r.add("container.image.v1+json", config), r.add("image.rootfs.diff.tar.gzip", zipped.Bytes()))
	r.add("", manifest)
	r.Store("latest", manifest)
}

func TestPullingWithStoredCredentials(t *testing.T) {
	own := testenv.OwnDocker(t)
	var r registry
	r.push(t, "first")
	address := realregistry.Serve(t, own.Init, &r)
	name := address + "/app"

	stranger := dockertest.Connect(t, own.Host)
	_, err := stranger.Obtain(t.Context(), name, "", system.PullMissing, quiet)
	requireCode(t, err, schema.ImageUnavailable, "pulling "+name)
	_, err = stranger.Obtain(t.Context(), name, "", system.PullNever, quiet)
	requireCode(t, err, schema.ImageUnavailable, "pull_policy is never")
	_, err = stranger.Obtain(t.Context(), address+"/Not A Name", "", system.PullMissing, quiet)
	requireCode(t, err, schema.ConfigInvalid, "not the name of an image")

	stored := dockertest.Write(t, map[string]string{
		"config.json": fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, address, base64.StdEncoding.EncodeToString([]byte("user:secret"))),
	})
	e := dockertest.Connect(t, own.Host, "DOCKER_CONFIG", stored)
	_, err = e.Build(t.Context(), system.Build{Context: stored, Inline: "FROM " + name}, "", quiet)
	require.NoError(t, err)
	left, err := e.List(t.Context(), engine.OwnerLabel)
	require.NoError(t, err)
	require.Empty(t, left)
	first, err := e.Obtain(t.Context(), name, "", system.PullMissing, quiet)
	require.NoError(t, err)
	_, err = stranger.Obtain(t.Context(), name, "", system.PullNever, quiet)
	require.NoError(t, err)

	r.push(t, "second")
	kept, err := e.Obtain(t.Context(), name, "", system.PullMissing, quiet)
	require.NoError(t, err)
	require.False(t, kept.JustPulled)
	kept.JustPulled = first.JustPulled
	require.Equal(t, first, kept)
	var said []string
	shown, release := context.WithTimeout(t.Context(), time.Minute)
	defer release()
	r.shown.Store(&shown)
	second, err := e.Obtain(t.Context(), name, "", system.PullAlways, func(line string) {
		if said = append(said, line); strings.HasSuffix(line, " MB") {
			release()
		}
	})
	require.NoError(t, err)
	require.NotEqual(t, first.Digest, second.Digest)
	require.Regexp(t, "pulling "+name+`: [0-3]\.\d of 3\.0 MB`, strings.Join(said, "\n"))

	helped := dockertest.Write(t, map[string]string{"config.json": fmt.Sprintf(`{"credHelpers":{%q:"test"}}`, address)})
	helper := "#!/bin/sh\necho '{\"Username\":\"user\",\"Secret\":\"secret\"}'\n"
	require.NoError(t, os.WriteFile(filepath.Join(helped, "docker-credential-test"), []byte(helper), 0o755))
	t.Setenv("PATH", helped+":"+os.Getenv("PATH"))
	r.push(t, "first")
	third, err := dockertest.Connect(t, own.Host, "DOCKER_CONFIG", helped).Obtain(t.Context(), name, "", system.PullAlways, quiet)
	require.NoError(t, err)
	require.Equal(t, first.Digest, third.Digest)
}
