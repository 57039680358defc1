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

	docker "github.com/moby/docker-image-spec/specs-go/v1"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/require"
)

// Image is an image of one layer, for Linux.
type Image struct {
	// Architecture is by default this machine's.
	Architecture, Variant string
	// Files maps paths to contents. Each file is executable.
	Files  map[string]string
	Config oci.ImageConfig
	// Docker holds the settings that only Docker defines, such as HEALTHCHECK.
	Docker docker.DockerOCIImageConfigExt
}

// Push stores an image as REPOSITORY or REPOSITORY:TAG, and returns the name by which the engine pulls it.
// Several images are stored under one index.
func (r *Registry) Push(t testing.TB, name string, images ...Image) string {
	t.Helper()
	path, tag, _ := strings.Cut(name, ":")
	tag = cmp.Or(tag, "latest")
	repo := repository{r, t, path}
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

type repository struct {
	*Registry
	t    testing.TB
	path string
}

func (r repository) putImage(tag string, image Image) oci.Descriptor {
	var layer, zipped bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&zipped, gzip.NoCompression)
	files := tar.NewWriter(io.MultiWriter(&layer, zip))
	for _, path := range slices.Sorted(maps.Keys(image.Files)) {
		text := image.Files[path]
		header := &tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o755, Size: int64(len(text))}
		require.NoError(r.t, files.WriteHeader(header))
		_, _ = io.WriteString(files, text)
	}
	require.NoError(r.t, files.Close())
	require.NoError(r.t, zip.Close())
	platform := oci.Platform{
		OS: "linux", Architecture: cmp.Or(image.Architecture, runtime.GOARCH), Variant: image.Variant,
	}
	config, err := json.Marshal(docker.DockerOCIImage{
		Config: docker.DockerOCIImageConfig{ImageConfig: image.Config, DockerOCIImageConfigExt: image.Docker},
		Image: oci.Image{
			Platform: platform, History: []oci.History{{CreatedBy: "a test"}},
			RootFS: oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(layer.Bytes())}},
		},
	})
	require.NoError(r.t, err)
	stored := r.putManifest(tag, oci.MediaTypeImageManifest, oci.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest,
		Config: r.putBlob(oci.MediaTypeImageConfig, config),
		Layers: []oci.Descriptor{r.putBlob(oci.MediaTypeImageLayerGzip, zipped.Bytes())},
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
