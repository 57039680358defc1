package archive

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

const (
	ociMarker, ociIndex, dockerIndex = oci.ImageLayoutFile, oci.ImageIndexFile, "manifest.json"
	blobFolder                       = oci.ImageBlobsDir + "/sha256"

	// maxDocument bounds an index, a manifest or an image's settings, and maxDocuments how many are read.
	maxDocument, maxDocuments = 8 << 20, 4096

	fullNameKey    = "io.containerd.image.name"
	attestationKey = "vnd.docker.reference.type"
	dockerConfig   = "application/vnd.docker.container.image.v1+json"
)

// candidate is an image that an archive lists.
type candidate struct {
	// names are its tags, and digests those of its settings, its manifest and the indexes above that.
	names    []string
	digests  []digest.Digest
	platform oci.Platform
	// missing names a file that it needs and the archive lacks. Docker saves an index with only some of its images.
	missing string

	config  []byte
	diffIDs []digest.Digest
	layers  []layer
}

type layer struct {
	name string
	// Digest is empty, until describeLayers, if the archive gives none.
	oci.Descriptor
}

// store reads the documents of an archive.
type store struct {
	files
	top       string
	documents int
}

func (s *store) open(name string) (member, error) {
	if !fs.ValidPath(path.Clean(name)) {
		return member{}, leadsOutside(name)
	}
	return s.files.open(path.Join(s.top, name))
}

func (s *store) has(name string) bool {
	m, err := s.open(name)
	if err == nil {
		_ = m.Close()
	}
	return !errors.Is(err, fs.ErrNotExist)
}

// decode reads a JSON file, and checks it against a digest unless that is empty.
func (s *store) decode(name string, want digest.Digest, into any) ([]byte, error) {
	m, err := s.open(name)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	if s.documents++; s.documents > maxDocuments {
		return nil, fmt.Errorf("it has more than %d indexes, manifests and settings", maxDocuments)
	} else if m.Size() > maxDocument {
		return nil, fmt.Errorf("%q is larger than %d MiB", name, maxDocument>>20)
	}
	text, err := io.ReadAll(m)
	if err != nil {
		return nil, err
	} else if got := digest.FromBytes(text); want != "" && got != want {
		return nil, wrongDigest(name, got, want)
	} else if err := json.Unmarshal(text, into); err != nil {
		return nil, fmt.Errorf("%q is damaged: %w", name, err)
	}
	return text, nil
}

func wrongDigest(name string, got, want digest.Digest) error {
	return fmt.Errorf("%q has the wrong digest: %s, not %s", name, got, want)
}

func blobName(folder string, d digest.Digest) (string, error) {
	if d.Validate() != nil || d.Algorithm() != digest.SHA256 {
		return "", fmt.Errorf("%q is not a SHA-256 digest", d)
	}
	return path.Join(folder, d.Encoded()), nil
}

// digestIn returns the digest that a file's name states, if it states one.
func digestIn(name string) digest.Digest {
	base := path.Base(name)
	if d := digest.NewDigestFromEncoded(digest.SHA256, base[:len(base)-len(path.Ext(base))]); d.Validate() == nil {
		return d
	}
	return ""
}

// candidates prefers the OCI index, since Docker's own list has only one platform of each image.
func (s *store) candidates() (all []candidate, err error) {
	if s.has(ociIndex) {
		var index oci.Index
		if _, err := s.decode(ociIndex, "", &index); err != nil {
			return nil, err
		}
		all, err = s.underIndex(index.Manifests, candidate{})
	}
	if err == nil && len(all) == 0 && s.has(dockerIndex) {
		all, err = s.inDockerIndex()
	}
	switch {
	case err != nil || len(all) > 0:
		return all, err
	case s.has(ociIndex) || s.has(dockerIndex):
		return nil, errors.New("it lists no image")
	case slices.ContainsFunc([]string{".dockerenv", "etc/hosts", "etc/hostname", "etc/passwd", "bin", "bin/sh"}, s.has):
		return nil, errRootFolder
	}
	return nil, fmt.Errorf("it has neither %s nor %s, so it is cut short or is no saved image "+
		"(`docker export` writes none)", dockerIndex, ociIndex)
}

func (s *store) underIndex(entries []oci.Descriptor, above candidate) (all []candidate, err error) {
	for _, entry := range entries {
		if entry.Annotations[attestationKey] != "" || entry.Platform != nil && entry.Platform.OS == "unknown" {
			continue
		}
		c := above
		c.digests = append(slices.Clip(c.digests), entry.Digest)
		for _, key := range []string{fullNameKey, oci.AnnotationRefName} {
			if name := entry.Annotations[key]; name != "" && len(c.names) == 0 {
				c.names = []string{name}
			}
		}
		if entry.Platform != nil {
			c.platform = *entry.Platform
		}
		found, err := s.underEntry(entry.Digest, c)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// underEntry goes by what a document holds, since its media type is optional.
func (s *store) underEntry(d digest.Digest, c candidate) ([]candidate, error) {
	name, err := blobName(blobFolder, d)
	if err != nil {
		return nil, err
	} else if !s.has(name) {
		c.missing = name
		return []candidate{c}, nil
	}
	var document struct {
		oci.Manifest
		Manifests []oci.Descriptor
	}
	if _, err := s.decode(name, d, &document); err != nil {
		return nil, err
	}
	if kind := document.Config.MediaType; kind != oci.MediaTypeImageConfig && kind != dockerConfig {
		return s.underIndex(document.Manifests, c)
	}
	return s.inManifest(document.Manifest, c, blobFolder)
}

func (s *store) inManifest(manifest oci.Manifest, c candidate, folder string) ([]candidate, error) {
	for _, blob := range manifest.Layers {
		name, err := blobName(folder, blob.Digest)
		if err != nil {
			return nil, err
		}
		c.layers = append(c.layers, layer{name, oci.Descriptor{Digest: blob.Digest}})
	}
	name, err := blobName(folder, manifest.Config.Digest)
	if err != nil {
		return nil, err
	}
	return s.withConfig(c, name)
}

func (s *store) inDockerIndex() (all []candidate, err error) {
	var single oci.Manifest
	if _, err := s.decode(dockerIndex, "", &single); err == nil {
		// It is a folder as Podman, Buildah and Skopeo write one, with each file named by its digest.
		return s.inManifest(single, candidate{}, "")
	}
	var entries []struct {
		Config           string
		RepoTags, Layers []string
	}
	if _, err := s.decode(dockerIndex, "", &entries); err != nil {
		return nil, err
	}
	for _, entry := range entries {
		c := candidate{names: entry.RepoTags}
		for _, name := range entry.Layers {
			c.layers = append(c.layers, layer{name: name})
		}
		found, err := s.withConfig(c, entry.Config)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// withConfig completes a candidate, or returns none if it is a signature or the like.
func (s *store) withConfig(c candidate, name string) (_ []candidate, err error) {
	if !s.has(name) {
		c.missing = name
		return []candidate{c}, nil
	}
	var config struct {
		oci.Platform
		RootFS oci.RootFS
	}
	if c.config, err = s.decode(name, digestIn(name), &config); err != nil {
		return nil, err
	} else if config.OS == "" || config.OS == "unknown" {
		return nil, nil
	}
	if config.Variant != "" || config.Architecture != c.platform.Architecture {
		c.platform.Variant = config.Variant
	}
	c.platform.OS, c.platform.Architecture = config.OS, config.Architecture
	c.diffIDs, c.digests = config.RootFS.DiffIDs, append(slices.Clip(c.digests), digest.FromBytes(c.config))
	if i := slices.IndexFunc(c.layers, func(l layer) bool { return !s.has(l.name) }); i >= 0 {
		c.missing = c.layers[i].name
	}
	return []candidate{c}, nil
}
