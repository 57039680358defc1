package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// pullSilence is how many timeouts a pull may go without a word.
const pullSilence = 5

// Image is an image that the engine holds.
type Image struct {
	// ID goes on meaning this image though its tag moves.
	ID string
	// Digest depends on the image's files and settings, and not on when it was built.
	Digest schema.Digest
	// Health is the image's own HEALTHCHECK, or nil.
	Health *system.Health
	// Volumes are the paths of its VOLUME lines, sorted.
	Volumes []string
}

// Obtain returns a named image, and pulls it as the policy says. It reports progress to say.
func (e *Engine) Obtain(ctx context.Context, name, platform string, policy system.PullPolicy, say func(string)) (Image, error) {
	about, err := e.inspectImage(ctx, name)
	missing := errdefs.IsNotFound(err) || err == nil && !runsOn(about, platform)
	switch {
	case errdefs.IsInvalidArgument(err):
		return Image{}, schema.ConfigInvalid.Reason("%q is not the name of an image", name)
	case missing && policy == system.PullNever:
		return Image{}, schema.ImageUnavailable.Reason("the engine has no image %s, and pull_policy is never", name).Try("pull or build it first")
	case missing || err == nil && policy == system.PullAlways:
		if err := e.pull(ctx, name, platform, say); err != nil {
			return Image{}, blame(ctx, err, schema.ImageUnavailable)
		}
		about, err = e.inspectImage(ctx, name)
	}
	if err != nil {
		return Image{}, err
	}
	return identify(about, about.RootFS.Layers)
}

func runsOn(about image.InspectResponse, platform string) bool {
	os, rest, _ := strings.Cut(platform, "/")
	arch, _, _ := strings.Cut(strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(rest), "/")
	return arch == "" || about.Os == os && about.Architecture == arch
}

func (e *Engine) inspectImage(ctx context.Context, name string) (image.InspectResponse, error) {
	return Ask(ctx, e, "looking for image "+name, func(ctx context.Context, api *client.Client) (image.InspectResponse, error) {
		return api.ImageInspect(ctx, name)
	})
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
	progress := downloads{image: name, say: say, got: map[string]int64{}, sizes: map[string]int64{}}
	return e.follow(ctx, "pulling "+name, pullSilence*e.timeout, func(ctx context.Context) (io.ReadCloser, error) {
		return e.api.ImagePull(ctx, name, image.PullOptions{RegistryAuth: auth, Platform: platform})
	}, progress.note)
}

// identify digests an image's content and the settings that bear on how it runs.
// An id would not do: it covers the time of the build.
func identify(about image.InspectResponse, content []string) (Image, error) {
	found := Image{ID: about.ID}
	facts := []any{about.Os, about.Architecture, about.Variant, content}
	if c := about.Config; c != nil {
		facts = append(facts, c.User, c.WorkingDir, c.StopSignal, fmt.Sprintf("%q", [][]string{c.Env, c.Entrypoint, c.Cmd}), fmt.Sprint(c.Volumes))
		for target := range c.Volumes {
			found.Volumes = append(found.Volumes, path.Join("/", target))
		}
		slices.Sort(found.Volumes)
		if h := c.Healthcheck; h != nil && len(h.Test) > 1 {
			found.Health = &system.Health{Command: h.Test[1:], Timeout: h.Timeout}
			if h.Test[0] == "CMD-SHELL" {
				shell := c.Shell
				if len(shell) == 0 {
					shell = []string{"/bin/sh", "-c"}
				}
				found.Health.Command = append(shell, h.Test[1:]...)
			}
			if h.Timeout == 0 {
				found.Health.Timeout = 30 * time.Second
			}
		}
	}
	text, err := json.Marshal(append(facts, found.Health))
	found.Digest = schema.Sum(text)
	return found, err
}
