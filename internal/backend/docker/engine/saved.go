package engine

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/docker/docker/client"

	saved "github.com/thesis/thesis/internal/image/archive"
	"github.com/thesis/thesis/pkg/schema"
)

// loadedName starts the name of an image that was loaded from an archive. It is no name of the user's.
const loadedName = "thesis-archive:"

// Load gives the engine an image from the archive at path, unless it has that.
func (e *Engine) Load(ctx context.Context, path string, want saved.Want, say func(string)) (Image, error) {
	var loaded Image
	load := func() (tag string, err error) {
		say("reading " + filepath.Base(path))
		loaded, tag, err = e.load(ctx, path, want)
		return tag, err
	}
	if stamp := saved.Stamp(path); stamp != "" {
		key := schema.Sum(fmt.Appendf(nil, "%s %q %q", stamp, want.Name, want.Platform))
		tag, err := remembered(key.String()+".archive", load)
		if err != nil || loaded.ID != "" {
			return loaded, err
		} else if found, held, err := e.Find(ctx, tag, want.Platform); held || err != nil {
			return found, err
		}
	}
	_, err := load()
	return loaded, err
}

func (e *Engine) load(ctx context.Context, path string, want saved.Want) (Image, string, error) {
	source, err := saved.Open(ctx, path, want)
	if err != nil {
		return Image{}, "", err
	}
	defer source.Close()
	if err := source.Verify(ctx); err != nil {
		return Image{}, "", err
	}
	tag := loadedName + source.ID().Hex
	if found, held, err := e.Find(ctx, tag, want.Platform); held || err != nil {
		return found, tag, err
	}
	files := pipe(func(w *tar.Writer) error { return source.Save(w, tag) })
	defer files.Close()
	err = e.follow(ctx, "loading "+path, buildSilence*e.timeout, func(ctx context.Context) (io.ReadCloser, error) {
		reply, err := e.api.ImageLoad(ctx, files, client.ImageLoadWithQuiet(true))
		return reply.Body, err
	}, func(message) {})
	if err != nil {
		return Image{}, "", blame(ctx, err, schema.ImageUnavailable)
	}
	found, held, err := e.Find(ctx, tag, want.Platform)
	if err == nil && !held {
		err = schema.ImageUnavailable.Reason("after loading %s, the engine does not show its image", path).
			Try("see what `docker load` says of it")
	}
	return found, tag, err
}

// Save writes an image as an archive, in which its settings are as the engine has them.
func (e *Engine) Save(ctx context.Context, id string, to io.Writer) error {
	write := func(r io.Reader) error { _, err := io.Copy(to, r); return err }
	if id = strings.TrimPrefix(id, "sha256:"); e.podman() {
		own, err := e.askPodmanAbout(ctx, id)
		if err != nil {
			return err
		}
		return e.readImage(ctx,
			func(ctx context.Context) error { return e.askPodman(ctx, http.MethodGet, own.savePath(id), write) })
	}
	return e.readImage(ctx, func(ctx context.Context) error {
		files, err := e.api.ImageSave(ctx, []string{"sha256:" + id})
		if err != nil {
			return err
		}
		defer files.Close()
		return write(files)
	})
}
