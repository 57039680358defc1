package engine

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"

	"github.com/thesis/thesis/pkg/schema"
)

// digestFiles digests the files of an image and leaves out their times, which
// every build on a cold cache changes, and with them the layers' digests. That
// means reading them all, so the answer is remembered.
func (e *Engine) digestFiles(ctx context.Context, about image.InspectResponse) (schema.Digest, error) {
	// An engine adds files of its own to what it exports, so its kind is part of the question.
	key := schema.Sum(fmt.Append(nil, about.RootFS.Layers, e.podman())).String()
	return remembered(key, func() (schema.Digest, error) { return e.export(ctx, imageOf(about).Ref()) })
}

// remembered returns what find once returned for this key, if the user's cache still has it.
func remembered[T any](key string, find func() (T, error)) (found T, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return find()
	}
	memo := filepath.Join(cache, "thesis", "images", key)
	if text, err := os.ReadFile(memo); err == nil && json.Unmarshal(text, &found) == nil {
		return found, nil
	}
	if found, err = find(); err == nil && os.MkdirAll(filepath.Dir(memo), 0o700) == nil {
		text, _ := json.Marshal(found)
		_ = os.WriteFile(memo, text, 0o600)
	}
	return found, err
}

// readImage gives read the time to go through a whole image.
func (e *Engine) readImage(ctx context.Context, read func(context.Context) error) error {
	ctx, stop := e.Watch(ctx)
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, buildSilence*e.timeout,
		schema.EngineLost.Reason("the Docker engine took too long"))
	defer cancel()
	return explain(ctx, "reading an image's files", read(ctx))
}

func (e *Engine) export(ctx context.Context, ref string) (digest schema.Digest, err error) {
	labels := Labels("")
	name := Name(labels, "files")
	config := &container.Config{
		Image: ref, Entrypoint: []string{"never-started"}, Labels: labels, NetworkDisabled: true,
	}
	if err := e.Create(ctx, name, config, &container.HostConfig{}); err != nil {
		return digest, err
	}
	defer func() {
		err = errors.Join(err, e.remove(context.WithoutCancel(ctx), Object{Kind: KindContainer, Name: name}))
	}()
	err = e.readImage(ctx, func(ctx context.Context) error {
		files, err := e.api.ContainerExport(ctx, name)
		if err == nil {
			defer files.Close()
			digest, err = digestArchive(tar.NewReader(files))
		}
		return err
	})
	return digest, err
}

func digestArchive(files *tar.Reader) (schema.Digest, error) {
	sum := sha256.New()
	for {
		h, err := files.Next()
		if errors.Is(err, io.EOF) {
			return schema.Digest(sum.Sum(nil)), nil
		} else if err != nil {
			return schema.Digest{}, err
		}
		fmt.Fprintf(sum, "%q %c %o %d %d %q %q %d\n",
			h.Name, h.Typeflag, h.Mode, h.Uid, h.Gid, h.Linkname, h.PAXRecords["SCHILY.xattr.security.capability"], h.Size)
		if _, err := io.CopyN(sum, files, h.Size); err != nil {
			return schema.Digest{}, err
		}
	}
}
