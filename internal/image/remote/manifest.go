package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/image/progress"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// maxManifest is what registries themselves allow.
	maxManifest = 4 << 20
	// maxIndexes is how many indexes may lead to an image, one within another.
	maxIndexes = 4

	acceptedManifests = string(types.OCIImageIndex + "," + types.DockerManifestList + "," +
		types.OCIManifestSchema1 + "," + types.DockerManifestSchema2)
)

// document is an index, which lists Manifests, or the manifest of one image.
type document struct {
	oci.Manifest
	Manifests []oci.Descriptor `json:"manifests"`

	raw    []byte
	digest digest.Digest
}

// top reads what a name stands for.
func (r *repository) top(ctx context.Context, ref reference.Named, meter *progress.Meter) (document, error) {
	if pinned, ok := ref.(reference.Digested); ok {
		return r.document(ctx, pinned.Digest().String(), meter)
	}
	_, tag, _ := strings.Cut(strings.TrimPrefix(ref.String(), ref.Name()), ":")
	return r.document(ctx, tag, meter)
}

// document reads and checks what a tag or a digest stands for.
func (r *repository) document(ctx context.Context, id string, meter *progress.Meter) (document, error) {
	return retried(ctx, r, meter, func() (document, error) { return r.readDocument(ctx, id) })
}

func (r *repository) readDocument(ctx context.Context, id string) (doc document, err error) {
	wanted, kind := digest.Digest(id), "digest"
	if wanted.Validate() != nil {
		wanted, kind = "", "tag"
	}
	reply, err := r.get(ctx, "manifests/"+id, http.Header{"Accept": {acceptedManifests}})
	if refusal, ok := errors.AsType[*transport.Error](err); ok && refusal.StatusCode == http.StatusNotFound {
		return doc, schema.ImageUnavailable.Reason("not found: %s has no image %s with the %s %s",
			r.registry(), reference.Path(r.name), kind, id).Try("check the image's name and its %s", kind)
	} else if err != nil {
		return doc, err
	}
	defer reply.Body.Close()
	raw, err := io.ReadAll(io.LimitReader(reply.Body, maxManifest+1))
	if err != nil {
		return doc, err
	} else if len(raw) > maxManifest {
		return doc, notAnImage("its manifest is larger than %d MiB", maxManifest>>20)
	}
	malformed := json.Unmarshal(raw, &doc)
	// The digest of such a manifest leaves out its signature, so it would seem damaged.
	if malformed == nil && doc.SchemaVersion == 1 {
		return doc, schema.ImageUnavailable.Reason("its manifest is of schema 1, which Docker too has given up").
			Try("choose a newer tag, or copy the image with: skopeo copy --format v2s2")
	}
	doc.raw, doc.digest = raw, digest.FromBytes(raw)
	if claimed := digest.Digest(reply.Header.Get("Docker-Content-Digest")); isSHA256(claimed) {
		wanted = cmp.Or(wanted, claimed)
	}
	if err := r.checkDigest("manifest", cmp.Or(wanted, doc.digest), doc.digest); err != nil {
		return doc, err
	}
	if malformed != nil || doc.SchemaVersion != 2 {
		return doc, notAnImage("%s sent something that is not a manifest", r.registry())
	}
	return doc, nil
}

func isSHA256(d digest.Digest) bool { return d.Validate() == nil && d.Algorithm() == digest.SHA256 }

// choose follows indexes to the manifest for a platform.
func (r *repository) choose(ctx context.Context, doc document, asked string, meter *progress.Meter) (document, error) {
	for depth := 0; doc.Manifests != nil; depth++ {
		if depth == maxIndexes {
			return doc, notAnImage("it has more than %d indexes, one within another", maxIndexes)
		}
		entry, err := pick(doc.Manifests, asked)
		if err != nil {
			return doc, err
		} else if !isSHA256(entry.Digest) {
			return doc, notAnImage("its index has a digest that is not sha256")
		}
		if doc, err = r.document(ctx, entry.Digest.String(), meter); err != nil {
			return doc, err
		}
	}
	return doc, nil
}

// pick passes over attestations and other artifacts. An entry that names no platform is the last resort.
func pick(entries []oci.Descriptor, asked string) (oci.Descriptor, error) {
	var labelled, unlabelled []oci.Descriptor
	var offered []oci.Platform
	var names []string
	for _, entry := range entries {
		switch {
		case entry.Annotations["vnd.docker.reference.type"] != "",
			entry.ArtifactType != "" && !types.MediaType(entry.ArtifactType).IsConfig():
		case entry.Platform == nil:
			unlabelled = append(unlabelled, entry)
		case entry.Platform.OS != "unknown":
			labelled, offered = append(labelled, entry), append(offered, *entry.Platform)
			names = append(names, platform.Text(*entry.Platform))
		}
	}
	if i := platform.Pick(offered, asked); i >= 0 {
		return labelled[i], nil
	} else if len(unlabelled) > 0 {
		return unlabelled[0], nil
	} else if len(names) == 0 {
		return oci.Descriptor{}, notAnImage("its index lists no image")
	}
	slices.Sort(names)
	return oci.Descriptor{}, schema.ImageUnavailable.Reason("it has no image for the platform %s, only for %s",
		cmp.Or(asked, platform.Own), text.Clip(text.OneLine(strings.Join(slices.Compact(names), ", ")), 400)).
		Try("choose a tag that has that platform, or set `platform` to one that it has")
}
