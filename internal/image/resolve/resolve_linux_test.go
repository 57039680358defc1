package resolve

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/image/local"
	"github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv/registry"
	"github.com/thesis/thesis/pkg/schema"
)

var oneID = idmap.Map{UIDs: 1, GIDs: 1}

func version(text string) registry.Image {
	return registry.Image{Files: map[string]string{"version": text}}
}

// emptyMachine has no engine, no builder, no login and an empty cache.
func emptyMachine(t *testing.T) {
	home := t.TempDir()
	for _, variable := range []string{
		"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DOCKER_CONFIG", "PATH",
	} {
		t.Setenv(variable, home)
	}
	t.Setenv("DOCKER_HOST", "unix://"+home+"/none")
	t.Setenv(platform.Variable, "")
}

// fakeHost gives each image the name of its source as its digest.
type fakeHost struct {
	calls atomic.Int32
	held  local.Copy
}

func (h *fakeHost) give(source schema.Digest) (found local.Image) {
	h.calls.Add(1)
	found.Digest, found.Config.OS, found.Config.Architecture = source, "linux", runtime.GOARCH
	return found
}

func (h *fakeHost) Archive(context.Context, system.Service, string) (local.Image, error) {
	return h.give(schema.Sum([]byte("archive"))), nil
}

func (h *fakeHost) Build(context.Context, system.Service, string) (local.Image, error) {
	return h.give(schema.Sum([]byte("build"))), nil
}

func (h *fakeHost) Copies(context.Context, string, string) ([]local.Copy, error) {
	return []local.Copy{h.held}, nil
}

func (h *fakeHost) Take(context.Context, local.Copy) (local.Image, error) {
	return h.give(schema.Sum([]byte("engine"))), nil
}

func (*fakeHost) Close() {}

func withFakes[T any](
	t *testing.T, fake func(*resolver), answer func(*resolver, context.Context, *request) (T, error),
	services ...system.Service,
) (map[string]T, error) {
	store, err := cache.Open(oneID)
	require.NoError(t, err)
	defer store.Close()
	r := newResolver(store, func(string) {})
	defer r.close()
	fake(r)
	requests, err := gather(services)
	require.NoError(t, err)
	return each(t.Context(), requests, func(ctx context.Context, q *request) (T, error) { return answer(r, ctx, q) })
}

func TestImagesComeFromTheirSources(t *testing.T) {
	r := registry.Start(t, registry.NoEngine, registry.Open)
	var tags, blobs, all atomic.Int32
	r.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if all.Add(1); strings.Contains(request.URL.Path, "/blobs/") {
			blobs.Add(1)
		} else if strings.HasSuffix(request.URL.Path, "/latest") {
			tags.Add(1)
		}
		next.ServeHTTP(w, request)
	})
	var notes []string
	note := func(text string) { notes = append(notes, text) }
	get := func(t *testing.T, services ...system.Service) (map[string]Image, error) {
		tags.Store(0)
		blobs.Store(0)
		all.Store(0)
		notes = nil
		images, err := Services(t.Context(), oneID, services, note)
		if err != nil {
			return nil, err
		}
		return images.Of, images.Close()
	}
	one := func(t *testing.T, svc system.Service) Image {
		images, err := get(t, svc)
		require.NoError(t, err)
		return images[svc.Name]
	}
	versionOf := func(found Image) string {
		text, _ := os.ReadFile(filepath.Join(found.Root.Layers[0], "version"))
		return string(text)
	}

	t.Run("a tag is pulled once, and then as the policy says", func(t *testing.T) {
		emptyMachine(t)
		name := r.Push(t, "moving", version("1"))
		images, err := get(t, system.Service{Name: "a", Image: name, Pull: system.PullNever},
			system.Service{Name: "b", Image: name + ":latest", Platform: platform.Own, Pull: system.PullMissing})
		require.NoError(t, err)
		first := images["a"]
		assert.Equal(t, first, images["b"])
		assert.Equal(t, "1", versionOf(first))
		assert.EqualValues(t, 1, tags.Load())

		r.Push(t, "moving", version("2"))
		for _, svc := range []system.Service{
			{Image: first.Pulled, Pull: system.PullAlways},
			{Image: name, Pinned: first.Pulled, Pull: system.PullAlways},
			{Image: name, Pull: system.PullNever}, {Image: name, PullEvery: time.Hour}, {Image: name},
		} {
			assert.Equal(t, first, one(t, svc))
			assert.Zero(t, all.Load(), "a warm cache needs no network")
		}
		assert.Contains(t, notes[0], name+" has the digest "+first.Digest.String()[:12]+", from the cache, pulled on 2")

		assert.Equal(t, "2", versionOf(one(t, system.Service{Image: name, Pull: system.PullAlways})))
		assert.Equal(t, "2", versionOf(one(t, system.Service{Image: name})))
		r.Push(t, "moving", version("3"))
		assert.Equal(t, "3", versionOf(one(t, system.Service{Image: name, PullEvery: time.Nanosecond})))
		r.Push(t, "moving", version("4"))
		refreshed, err := Refresh(t.Context(), oneID, []system.Service{{Image: name}}, note)
		require.NoError(t, err)
		assert.Equal(t, "4", versionOf(refreshed.Of[""]))
		require.NoError(t, refreshed.Close())

		emptyMachine(t)
		assert.Equal(t, first.Digest, one(t, system.Service{Image: first.Pulled}).Digest, "on another machine")
	})

	t.Run("a tag that is only due stands while its registry is away", func(t *testing.T) {
		emptyMachine(t)
		r.Push(t, "away", version("1"))
		front := httptest.NewServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: r.Address}))
		due := system.Service{Image: front.Listener.Addr().String() + "/away", PullEvery: time.Nanosecond}
		first := one(t, due)
		front.Close()
		assert.Equal(t, first, one(t, due))
		assert.Contains(t, notes[1], "connection refused")
		_, err := Refresh(t.Context(), oneID, []system.Service{due}, note)
		assert.ErrorContains(t, err, "connection refused")
		_, err = get(t, system.Service{Image: due.Image, Pull: system.PullAlways})
		assert.Equal(t, schema.ImageUnavailable, schema.ReasonOf(err, schema.HostError).Code)
	})

	t.Run("a layer with a wrong digest is not kept", func(t *testing.T) {
		emptyMachine(t)
		layer := registry.Layer{Tar: registry.Tar(t, version("sound").Files), MediaType: oci.MediaTypeImageLayer}
		svc := system.Service{Image: r.Push(t, "spoiled", registry.Image{Layers: []registry.Layer{layer}})}
		blob := r.Blob(digest.FromBytes(layer.Tar).String())
		require.NoError(t, os.WriteFile(blob, bytes.Replace(layer.Tar, []byte("sound"), []byte("wrong"), 1), 0o600))
		_, err := get(t, svc)
		assert.ErrorContains(t, err, "wrong digest")
		assert.Equal(t, schema.ImageInvalid, schema.ReasonOf(err, schema.HostError).Code)
		require.NoError(t, os.WriteFile(blob, layer.Tar, 0o600))
		assert.Equal(t, "sound", versionOf(one(t, svc)))
	})

	t.Run("the host's sources come first", func(t *testing.T) {
		emptyMachine(t)
		name, host := r.Push(t, "rebuilt", version("1")), &fakeHost{}
		pulled := one(t, system.Service{Image: name})
		always := r.Push(t, "always", version("1"))
		images, err := withFakes(t, func(r *resolver) { r.host = host }, (*resolver).image,
			system.Service{Name: "archive", Image: name, Archive: "/app.tar"},
			system.Service{Name: "build", Image: name, Build: &system.Build{Target: "x"}},
			system.Service{Name: "replica", Build: &system.Build{Target: "x"}},
			system.Service{Name: "engine", Image: name},
			system.Service{Name: "id", Image: strings.Repeat("a", 64), Pull: system.PullAlways},
			system.Service{Name: "always", Image: always, Pull: system.PullAlways},
			system.Service{Name: "pinned", Image: name, Pinned: pulled.Pulled})
		require.NoError(t, err)
		for service, source := range map[string]string{
			"archive": "archive", "build": "build", "replica": "build", "engine": "engine", "id": "engine",
		} {
			assert.Equal(t, schema.Sum([]byte(source)), images[service].Digest, service)
		}
		assert.Equal(t, pulled.Digest, images["always"].Digest)
		assert.Equal(t, pulled.Digest, images["pinned"].Digest)
		assert.EqualValues(t, 4, host.calls.Load())
	})

	t.Run("the newest word on a name stands", func(t *testing.T) {
		emptyMachine(t)
		name := r.Push(t, "held", version("old"))
		old := one(t, system.Service{Image: name})
		r.Push(t, "held", version("new"))
		pulled := local.Copy{Place: "the engine", Image: engine.Image{ID: "old", RepoDigests: []string{old.Pulled}}}
		host := &fakeHost{}
		used := func(svc system.Service, fresh bool) string {
			svc.Image, notes = name, nil
			images, err := withFakes(t, func(r *resolver) { r.host, r.note = host, note },
				func(r *resolver, ctx context.Context, q *request) (Image, error) {
					q.fresh = fresh
					return r.image(ctx, q)
				}, svc)
			require.NoError(t, err)
			if images[""].Pulled == "" {
				assert.Contains(t, notes[len(notes)-1], ", from the engine")
				return "held"
			}
			assert.Contains(t, notes[len(notes)-1], ", not the earlier copy in the engine")
			return versionOf(images[""])
		}
		usual, daily := system.Service{}, system.Service{PullEvery: 24 * time.Hour}
		for _, asking := range []system.Service{daily, {Pull: system.PullAlways}, usual} {
			emptyMachine(t)
			host.held = pulled
			assert.Equal(t, "held", used(usual, false))
			assert.Equal(t, "new", used(asking, asking.PullEvery == 0 && asking.Pull == ""))
			all.Store(0)
			assert.Equal(t, "new", used(usual, false))
			assert.Equal(t, "new", used(daily, false))
			assert.Equal(t, "held", used(system.Service{Rebuilt: true}, false))
			host.held.Image = engine.Image{ID: "rebuilt"}
			assert.Equal(t, "held", used(usual, false))
			assert.Equal(t, "held", used(daily, false))
			assert.Equal(t, "held", used(usual, true))
			assert.Zero(t, all.Load())
		}
		host.held.RepoDigests = []string{name + "@" + digest.FromString("never pushed").String()}
		assert.Equal(t, "held", used(usual, true))

		emptyMachine(t)
		host.held.Tagged = time.Now().Add(-time.Hour)
		assert.Equal(t, "held", used(daily, false))
		one(t, system.Service{Image: name})
		assert.Equal(t, "new", used(usual, false), "though the engine was away at the pull")

		inCache := func(pattern string) []string {
			paths, _ := filepath.Glob(filepath.Join(os.Getenv("XDG_CACHE_HOME"), "thesis", "*", pattern))
			require.NotEmpty(t, paths)
			return paths
		}
		for how, lose := range map[string]func(){
			"the image is lost": func() { require.NoError(t, os.RemoveAll(inCache("images")[0])) },
			"its record is cut": func() {
				for _, path := range inCache("names/*") {
					require.NoError(t, os.Truncate(path, 5))
				}
			},
			"it is pruned": func() {
				store, err := cache.Open(oneID)
				require.NoError(t, err)
				defer store.Close()
				_, err = store.Prune(t.Context(), 0, false)
				require.NoError(t, err)
			},
		} {
			emptyMachine(t)
			host.held = pulled
			require.Equal(t, "new", used(usual, true))
			lose()
			assert.Equal(t, "new", used(usual, false), how)
		}

		emptyMachine(t)
		host.held.ID, host.held.RepoDigests = old.ID.String(), []string{name + "@" + digest.FromString("local").String()}
		assert.Equal(t, "new", used(usual, true), "Buildah pushes under another digest than it keeps")
	})

	t.Run("a refresh that cannot ask whether a copy is outdated fails", func(t *testing.T) {
		emptyMachine(t)
		name := "127.0.0.1:1/away"
		held := local.Copy{Image: engine.Image{RepoDigests: []string{name + "@" + digest.FromString("old").String()}}}
		_, err := withFakes(t, func(r *resolver) { r.host = &fakeHost{held: held} },
			func(r *resolver, ctx context.Context, q *request) (Image, error) {
				q.fresh = true
				return r.image(ctx, q)
			}, system.Service{Image: name})
		assert.ErrorContains(t, err, "connection refused")
	})

	t.Run("a failure names the service and the image", func(t *testing.T) {
		emptyMachine(t)
		foreign := r.Push(t, "foreign", registry.Image{Architecture: "wasm"})
		for want, svc := range map[string]system.Service{
			"with the tag latest":         {Image: r.Address + "/absent"},
			"pull_policy is never":        {Image: foreign, Pull: system.PullNever},
			"linux/wasm, not for linux/a": {Image: foreign, Platform: "linux/arm64"},
			"machine cannot run":          {Image: foreign},
			"only an engine knows":        {Image: "sha256:" + strings.Repeat("a", 64)},
		} {
			svc.Name = "db"
			_, err := get(t, svc)
			why := schema.ReasonOf(err, schema.HostError)
			assert.Equal(t, schema.ImageUnavailable, why.Code)
			assert.Equal(t, "db", why.Node)
			assert.Regexp(t, "^db: image "+svc.Image+": .*"+want, why.Message)
			assert.LessOrEqual(t, blobs.Load(), int32(1), "no layer is fetched")
		}
		_, err := get(t, system.Service{Image: foreign},
			system.Service{Name: "db", Origin: "compose.yaml:4", Image: "A"})
		assert.ErrorContains(t, err, `compose.yaml:4: service db: "A" is not the name of an image`)
		assert.Equal(t, schema.ConfigInvalid, schema.ReasonOf(err, schema.HostError).Code)
		assert.Zero(t, all.Load())
	})

	t.Run("a pin is what a run here would use", func(t *testing.T) {
		emptyMachine(t)
		services := []system.Service{{Image: r.Push(t, "pinned", version("1"), registry.Image{Architecture: "mips"})}}
		pin := func(own string) Pin {
			pins, err := Pins(t.Context(), services, own, note)
			require.NoError(t, err)
			return pins[""]
		}
		blobs.Store(0)
		before := pin(platform.Own)
		assert.EqualValues(t, 1, blobs.Load(), "only the settings are fetched")
		assert.NotEqual(t, before, pin("linux/mips"))
		used := one(t, services[0])
		assert.Equal(t, Pin{used.Pulled, used.Digest}, before)
		r.Push(t, "pinned", version("2"))
		assert.Equal(t, before, pin(platform.Own))

		held := func(pulled ...string) (map[string]Pin, error) {
			return withFakes(t, func(r *resolver) {
				r.host = &fakeHost{held: local.Copy{Image: engine.Image{Facts: used.Facts, RepoDigests: pulled}}}
			}, (*resolver).pin, services...)
		}
		pins, err := held(used.Pulled)
		require.NoError(t, err)
		assert.Equal(t, before, pins[""])
		_, err = held()
		assert.ErrorContains(t, err, "its registry has another image of that name")
	})
}

func TestRequestsAreAnsweredSideBySideUntilOneFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requests []*request
		for range 3 * atOnce {
			requests = append(requests, &request{})
		}
		requests[1].Name = "db"
		var begun atomic.Int32
		_, err := each(t.Context(), requests, func(ctx context.Context, q *request) (int, error) {
			if begun.Add(1); q.Name == "db" {
				time.Sleep(time.Second)
				return 0, errors.ErrUnsupported
			}
			<-ctx.Done()
			return 0, ctx.Err()
		})
		assert.Regexp(t, "^db: .*unsupported", err.Error())
		assert.EqualValues(t, atOnce, begun.Load())
	})
}
