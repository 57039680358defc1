package engine

import (
	"archive/tar"
	"context"
	"crypto/sha256"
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
func (e *Engine) digestFiles(ctx context.Context, about image.InspectResponse) (digest schema.Digest, err error) {
	cache, err := os.UserCacheDir()
	memo := filepath.Join(cache, "thesis", "images", schema.Sum(fmt.Append(nil, about.RootFS.Layers)).String())
	remember := err == nil
	if text, err := os.ReadFile(memo); remember && err == nil && digest.UnmarshalText(text) == nil {
		return digest, nil
	}
	if digest, err = e.export(ctx, imageOf(about).Ref()); err == nil && remember && os.MkdirAll(filepath.Dir(memo), 0o700) == nil {
		_ = os.WriteFile(memo, []byte(digest.String()), 0o600)
	}
	return digest, err
}

func (e *Engine) export(ctx context.Context, ref string) (digest schema.Digest, err error) {
	labels := Labels("")
	name := Name(labels, "files")
	config := &container.Config{Image: ref, Entrypoint: []string{"never-started"}, Labels: labels, NetworkDisabled: true}
	if err := e.Create(ctx, name, config, &container.HostConfig{}); err != nil {
		return digest, err
	}
	defer func() {
		err = errors.Join(err, e.remove(context.WithoutCancel(ctx), Object{Kind: KindContainer, Name: name}))
	}()
	watched, stop := e.Watch(ctx)
	defer stop()
	limited, cancel := context.WithTimeoutCause(watched, buildSilence*e.timeout, schema.EngineLost.Reason("the Docker engine took too long"))
	defer cancel()
	files, err := e.api.ContainerExport(limited, name)
	if err == nil {
		defer files.Close()
		digest, err = digestArchive(tar.NewReader(files))
	}
	return digest, explain(limited, "reading an image's files", err)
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
