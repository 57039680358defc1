// Package testimage packs images for tests from the host's programs, with no builder and no registry.
package testimage

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/require"
)

// Image is one layer, on top of Base if there is one, and settings.
type Image struct {
	Base v1.Image
	Contents
	// Config replaces the settings of Base.
	Config v1.Config
	// Architecture is by default this machine's.
	Architecture string
}

// Pack makes the image. The same Image on the same host always has the same digest.
func Pack(t testing.TB, image Image) v1.Image {
	t.Helper()
	packed, err := mutate.AppendLayers(cmp.Or[v1.Image](image.Base, empty.Image), Layer(t, image.Tar(t)))
	require.NoError(t, err)
	config, err := packed.ConfigFile()
	require.NoError(t, err)
	config = config.DeepCopy()
	config.OS, config.Architecture, config.Config = "linux", cmp.Or(image.Architecture, runtime.GOARCH), image.Config
	packed, err = mutate.ConfigFile(packed, config)
	require.NoError(t, err)
	return packed
}

// Layer makes a layer of any tar. It is in gzip's format, which every tool takes, but not compressed.
func Layer(t testing.TB, tar []byte) v1.Layer {
	t.Helper()
	var zipped bytes.Buffer
	zipped.Grow(len(tar) + len(tar)/1000 + 100)
	zip, _ := gzip.NewWriterLevel(&zipped, gzip.NoCompression)
	_, _ = zip.Write(tar)
	require.NoError(t, zip.Close())
	diffID, _, err := v1.SHA256(bytes.NewReader(tar))
	require.NoError(t, err)
	return zippedLayer{static.NewLayer(zipped.Bytes(), types.DockerLayer), diffID}
}

// zippedLayer corrects a static layer, which takes its bytes for both of its forms.
type zippedLayer struct {
	v1.Layer
	diffID v1.Hash
}

func (l zippedLayer) DiffID() (v1.Hash, error) { return l.diffID, nil }

func (l zippedLayer) Uncompressed() (io.ReadCloser, error) {
	zipped, err := l.Compressed()
	if err != nil {
		return nil, err
	}
	return gzip.NewReader(zipped)
}

// Save writes an image as `docker save` would, into a new folder, and returns the archive's path.
func Save(t testing.TB, image v1.Image, tag string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "image.tar")
	SaveAs(t, path, image, tag)
	return path
}

// SaveAs is Save, to a given path.
func SaveAs(t testing.TB, path string, image v1.Image, tag string) {
	t.Helper()
	ref, err := name.NewTag(tag)
	require.NoError(t, err)
	require.NoError(t, tarball.WriteToFile(path, ref, image))
}
