package engine

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	thesisimage "github.com/thesis/thesis/internal/image"
	imageplatform "github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/image/progress"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// pullSilence is how many timeouts a pull may go without a word.
const pullSilence = 5

// Image is an image that the engine holds.
type Image struct {
	// ID goes on meaning this image though its tag moves.
	ID string
	// Platform is empty if it is the engine's own, and was not asked for.
	Platform string
	// RepoDigests are the names, as NAME@DIGEST, by which the engine believes that registries have it.
	RepoDigests []string
	// Tagged is when it last got a name. It is zero if that is not known, as after a pull on many engines.
	Tagged time.Time
	// JustPulled says that Obtain asked the registry for it.
	JustPulled bool
	thesisimage.Facts
}

// Obtain returns a named image, for a platform if one is given, and pulls it as the policy says. It reports
// progress to say.
func (e *Engine) Obtain(ctx context.Context, name, platform string, policy system.PullPolicy, say func(string)) (Image, error) {
	if _, err := reference.ParseAnyReference(name); err != nil {
		return Image{}, schema.ConfigInvalid.Reason("%q is not the name of an image", name)
	}
	wanted := name
	if platform != "" {
		wanted += " for " + platform
	}
	found, held, err := e.Find(ctx, name, platform)
	missing := err == nil && !held
	if missing && policy == system.PullNever {
		return Image{}, schema.ImageUnavailable.Reason("the engine has no image %s, and pull_policy is never", wanted).
			Try("pull or build it first")
	} else if missing || err == nil && policy == system.PullAlways {
		if err := e.pull(ctx, name, platform, say); err != nil {
			return Image{}, blame(ctx, err, schema.ImageUnavailable)
		}
		found, held, err = e.Find(ctx, name, platform)
		found.JustPulled = true
	}
	if err != nil {
		return Image{}, err
	} else if !held {
		return Image{}, schema.ImageUnavailable.Reason("after a pull, the engine still shows no image %s", wanted).
			Try("choose a platform that the image has; with the containerd store, use Docker 28.1 or later")
	}
	return found, nil
}

// Find returns a named image if the engine holds it, for a platform if one is given.
func (e *Engine) Find(ctx context.Context, name, platform string) (_ Image, held bool, err error) {
	about, err := e.inspectImage(ctx, Image{ID: name, Platform: platform}.Ref())
	switch {
	case err != nil && !errdefs.IsNotFound(err):
		return Image{}, false, err
	// The containerd store describes an index of which it holds no image as one for no platform.
	case err != nil, about.Os == "", platform != "" && !imageplatform.Serves(platformOf(about), platform):
		return Image{}, false, nil
	}
	found, err := identify(about, about.RootFS.Layers)
	found.Platform, found.Tagged = cmp.Or(platform, found.Platform), about.Metadata.LastTagTime
	return found, err == nil, err
}

// findImage may leave out what completeImage adds.
func (e *Engine) findImage(ctx context.Context, name string) (image.InspectResponse, error) {
	return Ask(ctx, e, "looking for image "+name,
		func(ctx context.Context, api *client.Client) (image.InspectResponse, error) {
			return api.ImageInspect(ctx, name)
		})
}

// inspectImage returns all that identify needs of an image, which may be named by a Ref.
func (e *Engine) inspectImage(ctx context.Context, ref string) (image.InspectResponse, error) {
	about, err := e.InspectImage(ctx, ref)
	if err == nil && e.podman() && about.Config != nil {
		err = e.completeImage(ctx, &about)
	}
	return about, err
}

func (e *Engine) pull(ctx context.Context, name, platform string, say func(string)) error {
	ref, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return schema.ConfigInvalid.Reason("%q is not the name of an image: %v", name, err)
	}
	auth, err := e.credentials(ref)
	if err != nil {
		// A public image needs none.
		say(err.Error())
	}
	say("pulling " + name)
	meter, sizes := progress.Start(name, say), map[string]int64{}
	err = e.follow(ctx, "pulling "+name, pullSilence*e.timeout, func(ctx context.Context) (io.ReadCloser, error) {
		return e.api.ImagePull(ctx, name, image.PullOptions{RegistryAuth: auth, Platform: platform})
	}, func(m message) {
		switch m.Status {
		case "Downloading":
			sizes[m.ID] = m.ProgressDetail.Total
			meter.Advance(m.ID, m.ProgressDetail.Current, sizes[m.ID])
		case "Download complete":
			meter.Advance(m.ID, sizes[m.ID], sizes[m.ID])
		}
	})
	meter.End(err)
	return err
}

// identify describes an image whose files content stands for.
func identify(about image.InspectResponse, content []string) (found Image, err error) {
	found = imageOf(about)
	found.RepoDigests = about.RepoDigests
	platform := oci.Platform{OS: about.Os, Architecture: about.Architecture, Variant: about.Variant}
	found.Facts, err = thesisimage.Describe(platform, content, about.Config)
	return found, err
}
