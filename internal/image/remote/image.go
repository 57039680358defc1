package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/types"
	docker "github.com/moby/docker-image-spec/specs-go/v1"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/thesis/thesis/internal/image/progress"
	"github.com/thesis/thesis/pkg/schema"
)

// maxConfig bounds an image's settings, with their history.
const maxConfig = 8 << 20

// dockerZstdLayer is what BuildKit writes for zstd in a manifest of Docker's kind. The library does not know it.
const dockerZstdLayer = "application/vnd.docker.image.rootfs.diff.tar.zstd"

// Image is an image in a registry.
type Image struct {
	// Content downloads a layer when that is read.
	Content v1.Image
	Config  docker.DockerOCIImage
	// Pulled is NAME@DIGEST of its manifest, which means this very image on any machine.
	Pulled string
	// Named is NAME@DIGEST of what its name stood for, which may be an index.
	Named string
}

func (r *repository) image(
	ctx context.Context, top digest.Digest, doc document, meter *progress.Meter,
) (*Image, error) {
	if err := checkManifest(doc.Manifest); err != nil {
		return nil, err
	}
	settings := r.download(ctx, doc.Config, meter)
	defer settings.Close()
	config, err := io.ReadAll(settings)
	if err != nil {
		return nil, err
	}
	found := &Image{Pulled: r.name.Name() + "@" + doc.digest.String(), Named: r.name.Name() + "@" + top.String()}
	if err := json.Unmarshal(config, &found.Config); err != nil {
		return nil, notAnImage("its settings cannot be read: %v", err)
	} else if listed := len(found.Config.RootFS.DiffIDs); listed != len(doc.Layers) {
		return nil, notAnImage("its manifest and its settings list %d and %d layers", len(doc.Layers), listed)
	}
	found.Content, err = partial.CompressedToImage(&content{ctx: ctx, repo: r, meter: meter, doc: doc, config: config})
	return found, err
}

func checkManifest(m oci.Manifest) error {
	// Docker 1.10 gave the settings no type of their own.
	if kind := types.MediaType(m.Config.MediaType); !kind.IsConfig() && kind != "application/octet-stream" {
		return notAnImage("it is an artifact of the type %.100q", cmp.Or(m.ArtifactType, m.Config.MediaType))
	}
	if m.Config.Size > maxConfig {
		return notAnImage("its settings are larger than %d MiB", maxConfig>>20)
	}
	for _, layer := range m.Layers {
		kind := types.MediaType(layer.MediaType)
		if len(layer.URLs) > 0 || strings.Contains(layer.MediaType, ".foreign.") {
			return schema.ImageUnavailable.Reason("it has a foreign layer, kept at a URL outside the registry").
				Try("choose an image for Linux whose layers are all in its registry")
		} else if !kind.IsLayer() && kind != dockerZstdLayer {
			return notAnImage("it has a layer of the type %.100q", kind)
		}
	}
	for _, blob := range append(slices.Clone(m.Layers), m.Config) {
		if !isSHA256(blob.Digest) || blob.Size < 0 {
			return notAnImage("its manifest has a size below zero, or a digest that is not sha256")
		}
	}
	return nil
}

// content is an image as the library wants it.
type content struct {
	ctx    context.Context
	repo   *repository
	meter  *progress.Meter
	doc    document
	config []byte
}

func (c *content) RawConfigFile() ([]byte, error) { return c.config, nil }
func (c *content) RawManifest() ([]byte, error)   { return c.doc.raw, nil }

func (c *content) MediaType() (types.MediaType, error) {
	return cmp.Or(types.MediaType(c.doc.MediaType), types.OCIManifestSchema1), nil
}

func (c *content) LayerByDigest(hash v1.Hash) (partial.CompressedLayer, error) {
	i := slices.IndexFunc(c.doc.Layers, func(l oci.Descriptor) bool { return l.Digest.String() == hash.String() })
	if i < 0 {
		return nil, fmt.Errorf("the image has no layer %s", hash)
	}
	return layer{of: c, blob: c.doc.Layers[i], above: c.doc.Layers[i+1:]}, nil
}

type layer struct {
	of    *content
	blob  oci.Descriptor
	above []oci.Descriptor
}

func (l layer) Digest() (v1.Hash, error)            { return v1.NewHash(l.blob.Digest.String()) }
func (l layer) Size() (int64, error)                { return l.blob.Size, nil }
func (l layer) MediaType() (types.MediaType, error) { return types.MediaType(l.blob.MediaType), nil }

// DiffID spares the download by which the library would find it.
func (l layer) DiffID() (v1.Hash, error) {
	hash, err := l.Digest()
	if err != nil {
		return v1.Hash{}, err
	}
	image, _ := partial.CompressedToImage(l.of)
	return partial.BlobToDiffID(image, hash)
}

func (l layer) Compressed() (io.ReadCloser, error) {
	// Those below may be in the cache. Those above are seldom there without this one.
	for _, next := range l.above {
		l.of.meter.Expect(next.Digest.String(), next.Size)
	}
	d := l.of.repo.download(l.of.ctx, l.blob, l.of.meter)
	d.advance = func(got int64) { l.of.meter.Advance(l.blob.Digest.String(), got, l.blob.Size) }
	d.advance(0)
	return d, nil
}
