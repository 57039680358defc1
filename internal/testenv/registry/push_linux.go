package registry

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/zstd"
	docker "github.com/moby/docker-image-spec/specs-go/v1"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/require"
)

// Image is an image for Linux.
type Image struct {
	// Architecture is by default this machine's.
	Architecture, Variant string
	// Files maps paths to contents. Each file is executable.
	Files map[string]string
	// Layers lie under that of Files, the lowest first. With any, an empty Files makes no layer.
	Layers []Layer
	Config oci.ImageConfig
	// Docker holds the settings that only Docker defines, such as HEALTHCHECK.
	Docker docker.DockerOCIImageConfigExt
}

// Layer is a tar archive, and the media type that says how it is compressed: by default with gzip.
type Layer struct {
	Tar       []byte
	MediaType string
}

// Push stores an image as REPOSITORY or REPOSITORY:TAG, and returns the name by which it is pulled.
// Several images are stored under one index.
func (r *Registry) Push(t testing.TB, name string, images ...Image) string {
	t.Helper()
	repo, tag := r.repository(t, name)
	if len(images) == 1 {
		repo.putImage(tag, images[0])
		return r.Address + "/" + name
	}
	index := oci.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageIndex}
	for _, image := range images {
		index.Manifests = append(index.Manifests, repo.putImage("", image))
	}
	repo.putManifest(tag, index.MediaType, index)
	return r.Address + "/" + name
}

// PushImage is Push for any image.
func (r *Registry) PushImage(t testing.TB, name string, image v1.Image) string {
	t.Helper()
	repo, tag := r.repository(t, name)
	must := func(data []byte, err error) []byte {
		require.NoError(t, err)
		return data
	}
	layers, err := image.Layers()
	require.NoError(t, err)
	for _, layer := range layers {
		content, err := layer.Compressed()
		require.NoError(t, err)
		repo.putBlob("", must(io.ReadAll(content)))
		require.NoError(t, content.Close())
	}
	repo.putBlob("", must(image.RawConfigFile()))
	mediaType, err := image.MediaType()
	require.NoError(t, err)
	return r.PushManifest(t, repo.path+":"+tag, string(mediaType), must(image.RawManifest()))
}

// PushManifest is Push for a manifest or an index, whose parts the repository holds.
func (r *Registry) PushManifest(t testing.TB, name, mediaType string, manifest []byte) string {
	t.Helper()
	repo, tag := r.repository(t, name)
	repo.send(http.MethodPut, repo.url("manifests/"+tag), mediaType, manifest)
	return r.Address + "/" + name
}

// Tar packs files as a layer. Each is executable.
func Tar(t testing.TB, files map[string]string) []byte {
	t.Helper()
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o755, Size: int64(len(files[path]))}
		require.NoError(t, archive.WriteHeader(header))
		_, _ = io.WriteString(archive, files[path])
	}
	require.NoError(t, archive.Close())
	return layer.Bytes()
}

type repository struct {
	*Registry
	t    testing.TB
	path string
}

func (r *Registry) repository(t testing.TB, name string) (_ repository, tag string) {
	path, tag, _ := strings.Cut(name, ":")
	return repository{r, t, path}, cmp.Or(tag, "latest")
}

func (r repository) putLayer(layer Layer) oci.Descriptor {
	mediaType := cmp.Or(layer.MediaType, oci.MediaTypeImageLayerGzip)
	var packed bytes.Buffer
	var packer io.WriteCloser
	switch {
	case strings.HasSuffix(mediaType, "gzip"):
		packer, _ = gzip.NewWriterLevel(&packed, gzip.NoCompression)
	case strings.HasSuffix(mediaType, "zstd"):
		packer, _ = zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	default:
		return r.putBlob(mediaType, layer.Tar)
	}
	_, _ = packer.Write(layer.Tar)
	require.NoError(r.t, packer.Close())
	return r.putBlob(mediaType, packed.Bytes())
}

func (r repository) putImage(tag string, image Image) oci.Descriptor {
	if len(image.Files) > 0 || len(image.Layers) == 0 {
		image.Layers = append(slices.Clone(image.Layers), Layer{Tar: Tar(r.t, image.Files)})
	}
	var layers []oci.Descriptor
	var history []oci.History
	root := oci.RootFS{Type: "layers"}
	for _, layer := range image.Layers {
		layers, history = append(layers, r.putLayer(layer)), append(history, oci.History{CreatedBy: "a test"})
		root.DiffIDs = append(root.DiffIDs, digest.FromBytes(layer.Tar))
	}
	platform := oci.Platform{
		OS: "linux", Architecture: cmp.Or(image.Architecture, runtime.GOARCH), Variant: image.Variant,
	}
	config, err := json.Marshal(docker.DockerOCIImage{
		Config: docker.DockerOCIImageConfig{ImageConfig: image.Config, DockerOCIImageConfigExt: image.Docker},
		Image:  oci.Image{Platform: platform, History: history, RootFS: root},
	})
	require.NoError(r.t, err)
	stored := r.putManifest(tag, oci.MediaTypeImageManifest, oci.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest,
		Config: r.putBlob(oci.MediaTypeImageConfig, config),
		Layers: layers,
	})
	stored.Platform = &platform
	return stored
}

// putManifest stores a manifest under its digest, and under tag unless that is empty.
func (r repository) putManifest(tag, mediaType string, manifest any) oci.Descriptor {
	data, err := json.Marshal(manifest)
	require.NoError(r.t, err)
	stored := describe(mediaType, data)
	r.send(http.MethodPut, r.url("manifests/"+cmp.Or(tag, stored.Digest.String())), mediaType, data)
	return stored
}

func (r repository) putBlob(mediaType string, data []byte) oci.Descriptor {
	stored := describe(mediaType, data)
	upload := r.send(http.MethodPost, r.url("blobs/uploads/"), "", nil)
	r.send(http.MethodPut, upload+"&digest="+stored.Digest.String(), "application/octet-stream", data)
	return stored
}

func describe(mediaType string, data []byte) oci.Descriptor {
	return oci.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(data), Size: int64(len(data))}
}

func (r repository) url(rest string) string {
	return "http://" + r.Address + "/v2/" + r.path + "/" + rest
}

func (r repository) send(method, url, mediaType string, body []byte) (location string) {
	request, err := http.NewRequestWithContext(r.t.Context(), method, url, bytes.NewReader(body))
	require.NoError(r.t, err)
	request.Header.Set("Content-Type", mediaType)
	if request.SetBasicAuth(User, Password); r.tokens != nil {
		request.Header.Set("Authorization", "Bearer "+r.tokens.sign(grant{"repository", r.path, []string{"*"}}))
	}
	reply, err := r.client.Do(request)
	require.NoError(r.t, err)
	defer reply.Body.Close()
	complaint, _ := io.ReadAll(reply.Body)
	require.Less(r.t, reply.StatusCode, 300, "%s %s: %s", method, url, complaint)
	return reply.Header.Get("Location")
}
