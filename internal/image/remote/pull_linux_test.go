package remote

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/testenv/registry"
)

var app = registry.Image{Files: map[string]string{"app": strings.Repeat("0123456789", 1000)}}

func TestLoginsAtARealRegistry(t *testing.T) {
	for access, name := range map[registry.Access]string{registry.Basic: "basic", registry.Token: "token"} {
		t.Run(name, func(t *testing.T) {
			isolate(t)
			r := registry.Start(t, registry.NoEngine, access)
			private, public := r.Push(t, "team/app:1", app), r.Push(t, "public/app:1", app)

			p := newPuller(t)
			why := p.refusal(private)
			assert.Contains(t, why.Message, "denied access (401 Unauthorized: authentication required), and no login")
			assert.Contains(t, why.Hint, "docker login "+r.Address)
			assert.Empty(t, p.notes, "a refusal is not tried again")

			config := writeConfig(t, `{"auths": {%q: {"username": "user", "password": "mistaken"}}}`, r.Address)
			why = newPuller(t).refusal(private)
			assert.Contains(t, why.Message, "to the login from "+config)
			assert.NotContains(t, why.Message, "mistaken")

			writeConfig(t, `{"credsStore": "absent"}`)
			assert.Contains(t, newPuller(t).refusal(private).Message, "docker-credential-absent is not on PATH")
			if p = newPuller(t); access == registry.Token {
				assert.Len(t, p.mustPull(public), 1)
				assert.Equal(t, []string{"the credential helper docker-credential-absent is not on PATH"}, p.notes)
			}

			t.Setenv("DOCKER_CONFIG", r.Login(t))
			assert.Equal(t, [][]byte{registry.Tar(t, app.Files)}, newPuller(t).mustPull(private))
			assert.Contains(t, newPuller(t).refusal(r.Address+"/team/app:2").Message, "team/app with the tag 2")
		})
	}
}

func TestPullsFromARealRegistry(t *testing.T) {
	isolate(t)
	r := registry.Start(t, registry.NoEngine, registry.Open)
	name, content := r.Push(t, "app:1", app), [][]byte{registry.Tar(t, app.Files)}
	image, err := newPuller(t).find(name, "")
	require.NoError(t, err)
	manifest, err := image.Content.Manifest()
	require.NoError(t, err)
	layer := manifest.Layers[0].Digest.String()

	// spoil answers the first so many requests whose path has a part, and returns the count of all such requests.
	spoil := func(part string, first int32, front registry.Front) *atomic.Int32 {
		var count atomic.Int32
		r.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
			if strings.HasSuffix(request.URL.Path, part) && count.Add(1) <= first {
				front(w, request, next)
			} else {
				next.ServeHTTP(w, request)
			}
		})
		return &count
	}
	status := func(code int, retryAfter string) registry.Front {
		return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(code)
		}
	}
	// edit sends what change makes of the real body, under the real headers.
	edit := func(change func([]byte) []byte, then func(*http.Request)) registry.Front {
		return func(w http.ResponseWriter, request *http.Request, next http.Handler) {
			real := httptest.NewRecorder()
			next.ServeHTTP(real, request)
			maps.Copy(w.Header(), real.Header())
			w.WriteHeader(real.Code)
			_, _ = w.Write(change(real.Body.Bytes()))
			_ = http.NewResponseController(w).Flush()
			then(request)
		}
	}
	first := func(n int) func([]byte) []byte { return func(b []byte) []byte { return b[:min(n, len(b))] } }
	flip := func(b []byte) []byte { b[len(b)/2] ^= 1; return b }
	end, hang := func(*http.Request) {}, func(request *http.Request) { <-request.Context().Done() }

	t.Run("each compression is read", func(t *testing.T) {
		var layers []registry.Layer
		var want [][]byte
		kinds := []string{oci.MediaTypeImageLayerGzip, oci.MediaTypeImageLayerZstd, oci.MediaTypeImageLayer}
		for _, kind := range kinds {
			want = append(want, registry.Tar(t, map[string]string{"kind": kind}))
			layers = append(layers, registry.Layer{Tar: want[len(layers)], MediaType: kind})
		}
		assert.Equal(t, want, newPuller(t).mustPull(r.Push(t, "layers", registry.Image{Layers: layers})))
	})
	t.Run("a tag is asked for once, and a digest names the platform's own image", func(t *testing.T) {
		several := r.Push(t, "several", registry.Image{Architecture: "arm", Variant: "v6"}, app,
			registry.Image{Architecture: "arm", Variant: "v7"})
		asked, p := spoil("/manifests/latest", 0, nil), newPuller(t)
		own, err := p.find(several, "")
		require.NoError(t, err)
		arm, err := p.find(several+":latest", "linux/arm/v7")
		require.NoError(t, err)
		assert.Equal(t, platform.Own, platform.Text(own.Config.Platform))
		assert.Equal(t, "v7", arm.Config.Variant)
		_, err = p.find(several, "linux/s390x")
		assert.ErrorContains(t, err, "no image for the platform linux/s390x, only for ")
		assert.ErrorContains(t, err, "linux/arm/v6, linux/arm/v7")
		assert.EqualValues(t, 1, asked.Load())

		for name, want := range map[string]*Image{arm.Pulled: arm, arm.Named: own} {
			again, err := p.find(name, "")
			require.NoError(t, err)
			assert.Equal(t, want.Pulled, again.Pulled)
		}
		assert.Contains(t, p.refusal(several+"@"+digest.FromString("").String()).Message, "with the digest sha256:e3b0")
	})
	t.Run("a busy registry is asked again", func(t *testing.T) {
		for _, part := range []string{"/v2/", "/manifests/1", manifest.Config.Digest.Hex, layer} {
			for _, code := range []int{http.StatusTooManyRequests, http.StatusBadGateway} {
				asked, p := spoil(part, 2, status(code, "")), newPuller(t)
				assert.Equal(t, content, p.mustPull(name))
				assert.EqualValues(t, 3, asked.Load())
				require.Len(t, p.notes, 2)
				assert.Regexp(t, fmt.Sprint(code, ".*; trying again in 2ms$"), p.notes[1])
			}
		}
		asked := spoil(layer, 99, status(http.StatusServiceUnavailable, ""))
		assert.Contains(t, newPuller(t).refusal(name).Message, "503 Service Unavailable, at the last of 6 tries")
		assert.EqualValues(t, 6, asked.Load())
	})
	t.Run("Retry-After is honoured up to a limit, and a signal ends the wait", func(t *testing.T) {
		asked := spoil("/manifests/1", 99, status(http.StatusTooManyRequests, "3600"))
		assert.Contains(t, newPuller(t).refusal(name).Message, "asks for a wait of 1h0m0s; thesis waits at most 2m0s")
		assert.EqualValues(t, 1, asked.Load())

		spoil("/manifests/1", 99, status(http.StatusTooManyRequests, "100"))
		p := newPuller(t)
		p.noted = p.cancel
		_, err := p.pull(name)
		assert.ErrorIs(t, err, context.Canceled)
		assert.Contains(t, p.notes[0], "limits the rate of pulls (429); trying again in 1m40s")
	})
	t.Run("a refusal is final", func(t *testing.T) {
		for code, want := range map[int]string{401: "denied access", 403: "denied access", 404: "lacks its blob"} {
			asked := spoil(layer, 99, status(code, ""))
			assert.Contains(t, newPuller(t).refusal(name).Message, want)
			assert.EqualValues(t, 1, asked.Load())
		}
	})
	t.Run("a cut layer goes on from where it was", func(t *testing.T) {
		asked := spoil(layer, 99, edit(first(1000), end))
		assert.Equal(t, content, newPuller(t).mustPull(name))
		assert.Equal(t, manifest.Layers[0].Size/1000+1, int64(asked.Load()))

		var sent atomic.Int32
		spoil(layer, 99, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
			request.Header.Del("Range")
			edit(first(int(sent.Add(5000))), end)(w, request, next)
		})
		assert.Equal(t, content, newPuller(t).mustPull(name), "with no ranges")

		spoil(layer, 99, edit(first(0), end))
		assert.Contains(t, newPuller(t).refusal(name).Message, "the connection was cut, at the last of 6 tries")
		spoil("/manifests/1", 1, edit(first(10), end))
		assert.Equal(t, content, newPuller(t).mustPull(name))
	})
	t.Run("a stalled layer goes on from where it was", func(t *testing.T) {
		spoil(layer, 1, edit(first(1000), hang))
		p := newPuller(t)
		found, err := p.find(name, "")
		require.NoError(t, err)
		// Only the stalled request is in a hurry, so that a slow host changes nothing.
		p.networks[0].silence = 50 * time.Millisecond
		p.noted = func() { p.networks[0].silence = usualPatience.silence }
		archives, err := p.read(found)
		require.NoError(t, err)
		assert.Equal(t, content, archives)
		assert.Contains(t, p.notes[0], "said nothing for 50ms")
	})
	t.Run("a signal ends a stalled layer", func(t *testing.T) {
		p := newPuller(t)
		spoil(layer, 1, edit(first(1000), func(request *http.Request) { p.cancel(); hang(request) }))
		_, err := p.pull(name)
		assert.ErrorIs(t, err, context.Canceled)
	})
	t.Run("wrong bytes are refused", func(t *testing.T) {
		_, pinned, _ := strings.Cut(image.Pulled, "@")
		for part, name := range map[string]string{
			"/manifests/1": name, pinned: image.Pulled, manifest.Config.Digest.Hex: name, layer: name,
		} {
			spoil(part, 1, edit(flip, end))
			assert.Contains(t, newPuller(t).refusal(name).Message, "wrong digest", part)
		}
		spoil(layer, 0, nil)
		require.NoError(t, os.Truncate(r.Blob(layer), 100))
		assert.Contains(t, newPuller(t).refusal(name).Message, "has 100 bytes of it")
	})
}
