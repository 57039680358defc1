package engine

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"
	specs "github.com/opencontainers/image-spec/specs-go/v1"
)

// podmanImage is what only Podman's own API says of an image.
type podmanImage struct {
	ManifestType string
	Healthcheck  any
	History      []specs.History
}

func (e *Engine) askPodmanAbout(ctx context.Context, id string) (own podmanImage, err error) {
	err = e.Do(ctx, "inspecting an image", func(ctx context.Context, _ *client.Client) error {
		return e.askPodman(ctx, http.MethodGet, "images/"+id+"/json",
			func(r io.Reader) error { return json.NewDecoder(r).Decode(&own) })
	})
	return own, err
}

// savePath asks for an archive in the image's own format, in which its settings are not rewritten.
func (p podmanImage) savePath(id string) string {
	if p.ManifestType == specs.MediaTypeImageManifest {
		return "images/" + id + "/get?format=oci-archive&ociAcceptUncompressedLayers=true"
	}
	return "images/" + id + "/get?format=docker-archive"
}

// completeImage adds what Podman leaves out of its description of an image: HEALTHCHECK, SHELL and the variant of
// its processor. Only an archive of the image is sure to have them, so one is read if they are likely to be set.
func (e *Engine) completeImage(ctx context.Context, about *image.InspectResponse) error {
	id := strings.TrimPrefix(about.ID, "sha256:")
	own, err := e.askPodmanAbout(ctx, id)
	checked := own.Healthcheck != nil || slices.ContainsFunc(own.History,
		func(step specs.History) bool { return strings.Contains(step.CreatedBy, "HEALTHCHECK") })
	if err != nil || !checked && !strings.HasPrefix(about.Architecture, "arm") {
		return err
	}
	// An image's other settings may be secret, and are not kept.
	type settings struct {
		Variant string
		Config  struct {
			Healthcheck *container.HealthConfig
			Shell       []string
		}
	}
	found, err := remembered(id+".settings", func() (found settings, err error) {
		err = e.readImage(ctx, func(ctx context.Context) error {
			return e.askPodman(ctx, http.MethodGet, own.savePath(id), func(r io.Reader) error {
				return decodeMember(tar.NewReader(r), id, &found)
			})
		})
		return found, err
	})
	about.Variant = found.Variant
	about.Config.Healthcheck, about.Config.Shell = found.Config.Healthcheck, found.Config.Shell
	return err
}

// decodeMember decodes the JSON file whose name holds id.
func decodeMember(files *tar.Reader, id string, into any) error {
	for {
		h, err := files.Next()
		if errors.Is(err, io.EOF) {
			return errors.New("the archive lacks the image's settings")
		} else if err != nil {
			return err
		}
		if strings.Contains(h.Name, id) && h.Typeflag == tar.TypeReg {
			return json.NewDecoder(files).Decode(into)
		}
	}
}
