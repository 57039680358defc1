package embedded

import (
	"archive/tar"
	"bytes"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv/registry"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// imageOf returns an image of one layer, with empty files and links.
func imageOf(t *testing.T, entries ...tar.Header) []registry.Image {
	var layer bytes.Buffer
	w := tar.NewWriter(&layer)
	for _, entry := range entries {
		entry.Mode = 0o644
		require.NoError(t, w.WriteHeader(&entry))
	}
	require.NoError(t, w.Close())
	return []registry.Image{{Layers: []registry.Layer{{Tar: layer.Bytes()}}}}
}

// spoilBlobs changes a word in what the registry sends.
func spoilBlobs(w http.ResponseWriter, r *http.Request, next http.Handler) {
	sent := httptest.NewRecorder()
	next.ServeHTTP(sent, r)
	maps.Copy(w.Header(), sent.Header())
	w.WriteHeader(sent.Code)
	_, _ = w.Write(bytes.ReplaceAll(sent.Body.Bytes(), []byte("genuine"), []byte("swapped")))
}

func TestABadImageGivesAClearErrorAndChangesNothingOutsideTheCache(t *testing.T) {
	t.Parallel()
	for _, user := range ordinaryImageUsers {
		t.Run(string(user), func(t *testing.T) {
			t.Parallel()
			l, p := logIn(t, user), harness.NewProject(t)
			p.Write("compose.yaml", "services: {db: {image: '${IMAGE}', command: [/app]}}")
			p.Write("thesis.yaml", "version: 1\nnodes: [db]\nclient: {type: redis, port: 6379}\n"+
				"profiles: {default: {worlds: 1, faults: []}}\n")
			p.Write("outside/file", "as it was")
			l.home.Write("stranger/config.json", `{"auths":{"`+l.Address+`":{"username":"user","password":"guessed"}}}`)
			cache := harness.NewProject(t)
			cache.Write("cache/.keep", "")
			l.own(cache)
			p = l.own(p).With("XDG_CACHE_HOME="+cache.Path("cache"), "IMAGE="+l.Address+"/app")
			p.Lock()
			l.Intercept(spoilBlobs)
			const outside = "outside the image"
			climbing := strings.Repeat("../", 20) + p.Path("outside/file")
			door := tar.Header{Name: "door", Typeflag: tar.TypeSymlink, Linkname: p.Path("outside")}
			genuine := []registry.Image{{Files: map[string]string{"app": "genuine"}}}
			for name, c := range map[string]struct {
				images []registry.Image
				env    []string
				code   schema.Code
				says   string
			}{
				"path":     {imageOf(t, tar.Header{Name: climbing}), nil, schema.ImageInvalid, outside},
				"symlink":  {imageOf(t, door, tar.Header{Name: "door/file"}), nil, schema.ImageInvalid, outside},
				"whiteout": {imageOf(t, door, tar.Header{Name: "door/.wh.file"}), nil, schema.ImageInvalid, outside},
				"hardlink": {
					imageOf(t, tar.Header{Name: "twin", Typeflag: tar.TypeLink, Linkname: climbing}), nil,
					schema.ImageInvalid, outside,
				},
				"spoilt": {genuine, nil, schema.ImageInvalid, "wrong digest"},
				"platform": {
					[]registry.Image{{Architecture: "s390x"}, {Architecture: "riscv64"}}, nil,
					schema.ImageUnavailable, "linux/s390x",
				},
				"login": {
					genuine, []string{"DOCKER_CONFIG=" + l.home.Path("stranger")}, schema.ImageUnavailable, "docker login",
				},
			} {
				image := l.Push(t, name, c.images...)
				before := []any{p.HostFiles(), l.home.HostFiles()}
				run := p.With("IMAGE="+image).With(c.env...).Thesis(2, "run", "--json")
				v := run.Verdict()
				assert.Equal(t, []schema.Code{c.code}, harness.Codes(v), name)
				assert.Contains(t, v.Reasons[0].Message, image, name)
				assert.Contains(t, v.Reasons[0].Message+v.Reasons[0].Hint, c.says, name)
				assert.NotContains(t, run.Err.String()+run.Out.String(), "guessed", name)
				assert.Equal(t, before, []any{p.HostFiles(), l.home.HostFiles()}, name)
			}
		})
	}
}
