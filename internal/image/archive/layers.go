package archive

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/types"
	docker "github.com/moby/docker-image-spec/specs-go/v1"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// ID is the digest of the image's settings, which covers its layers.
func (i *Image) ID() v1.Hash { return hashOf(digest.FromBytes(i.config)) }

func hashOf(d digest.Digest) v1.Hash { return v1.Hash{Algorithm: "sha256", Hex: d.Encoded()} }

// describeLayers gives each layer a size, a media type and a digest.
func (i *Image) describeLayers(ctx context.Context) error {
	if len(i.layers) != len(i.diffIDs) {
		return fmt.Errorf("the image has %d layers, and its settings list %d", len(i.layers), len(i.diffIDs))
	}
	for n := range i.layers {
		if _, err := blobName("", i.diffIDs[n]); err != nil {
			return err
		} else if err := i.describe(ctx, &i.layers[n], i.diffIDs[n]); err != nil {
			return err
		}
	}
	return nil
}

func (i *Image) describe(ctx context.Context, l *layer, diffID digest.Digest) error {
	m, err := i.store.open(l.name)
	if err != nil {
		return err
	}
	defer m.Close()
	plain, format, err := decompress(io.NewSectionReader(m, 0, m.Size()))
	if err != nil {
		return fmt.Errorf("the layer %q: %w", l.name, err)
	}
	defer plain.Close()
	l.Size, l.MediaType = m.Size(), oci.MediaTypeImageLayer+string(format)
	if l.Digest == "" && format == uncompressed {
		l.Digest = diffID
	} else if l.Digest == "" {
		l.Digest, err = digest.FromReader(interruptible{ctx, m})
	}
	return err
}

// Verify reads every layer, and checks its digests.
func (i *Image) Verify(ctx context.Context) error {
	for n, l := range i.layers {
		if err := i.verify(ctx, l, i.diffIDs[n]); err != nil {
			return refuse(ctx, i.label, err)
		}
	}
	return nil
}

func (i *Image) verify(ctx context.Context, l layer, diffID digest.Digest) error {
	m, err := i.store.open(l.name)
	if err != nil {
		return err
	}
	defer m.Close()
	got, err := digest.FromReader(interruptible{ctx, m})
	if err != nil {
		return err
	} else if got != l.Digest {
		return wrongDigest(l.name, got, l.Digest)
	} else if got == diffID {
		return nil
	}
	plain, _, err := decompress(io.NewSectionReader(m, 0, m.Size()))
	if err != nil {
		return err
	}
	defer plain.Close()
	if got, err = digest.FromReader(interruptible{ctx, plain}); err != nil {
		return fmt.Errorf("the layer %q: %w", l.name, damage(err))
	} else if got != diffID {
		return wrongDigest(l.name, got, diffID)
	}
	return nil
}

// Config returns the image's settings.
func (i *Image) Config() (config docker.DockerOCIImage, err error) {
	if err := json.Unmarshal(i.config, &config); err != nil {
		return config, refuse(context.Background(), i.label, fmt.Errorf("the image's settings are damaged: %w", err))
	}
	return config, nil
}

// Save writes the image as `docker save` would, under one name and none of those that it had.
func (i *Image) Save(w *tar.Writer, name string) error {
	add := func(name string, size int64, content io.Reader) error {
		err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: size})
		if err == nil {
			_, err = io.Copy(w, content)
		}
		return err
	}
	config, layers, written := i.ID().Hex+".json", []string{}, map[string]bool{}
	for _, l := range i.layers {
		file := l.Digest.Encoded() + ".tar"
		if layers = append(layers, file); written[file] {
			continue
		}
		written[file] = true
		m, err := i.store.open(l.name)
		if err != nil {
			return err
		}
		if err := errors.Join(add(file, m.Size(), m), m.Close()); err != nil {
			return err
		}
	}
	index, err := json.Marshal([]map[string]any{{"Config": config, "RepoTags": []string{name}, "Layers": layers}})
	return errors.Join(err, add(config, int64(len(i.config)), bytes.NewReader(i.config)),
		add(dockerIndex, int64(len(index)), bytes.NewReader(index)))
}

// Content returns the image in the form that the cache takes.
func (i *Image) Content() (v1.Image, error) { return partial.CompressedToImage(content{i}) }

type content struct{ *Image }

func (c content) RawConfigFile() ([]byte, error) { return c.config, nil }

func (content) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }

func (c content) RawManifest() ([]byte, error) {
	manifest := oci.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest,
		Config: oci.Descriptor{
			MediaType: oci.MediaTypeImageConfig, Digest: digest.FromBytes(c.config), Size: int64(len(c.config)),
		},
	}
	for _, l := range c.layers {
		manifest.Layers = append(manifest.Layers, l.Descriptor)
	}
	return json.Marshal(manifest)
}

func (c content) LayerByDigest(h v1.Hash) (partial.CompressedLayer, error) {
	for n, l := range c.layers {
		if hashOf(l.Digest) == h {
			return blob{&c.store, l, c.diffIDs[n]}, nil
		}
	}
	return nil, fmt.Errorf("the image has no layer %s", h)
}

type blob struct {
	store  *store
	layer  layer
	diffID digest.Digest
}

func (b blob) Digest() (v1.Hash, error)            { return hashOf(b.layer.Digest), nil }
func (b blob) DiffID() (v1.Hash, error)            { return hashOf(b.diffID), nil }
func (b blob) Size() (int64, error)                { return b.layer.Size, nil }
func (b blob) MediaType() (types.MediaType, error) { return types.MediaType(b.layer.MediaType), nil }
func (b blob) Compressed() (io.ReadCloser, error)  { return b.store.open(b.layer.name) }
