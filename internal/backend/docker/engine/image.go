package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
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
	// Platform is empty if it is the engine's own, and was not asked for.
	Platform string
	// Digest depends on the image's files and settings, and not on when it was built.
	Digest schema.Digest
	// Health is the image's own HEALTHCHECK, or nil.
	Health *system.Health
	// HealthPace is that of its HEALTHCHECK, and Exposed are its TCP ports, sorted.
	HealthPace system.HealthPace
	Exposed    []int
	// StopSignal is the image's STOPSIGNAL, or 0.
	StopSignal syscall.Signal
	// Volumes are the paths of its VOLUME lines, sorted.
	Volumes []string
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
	var about image.InspectResponse
	look := func() (missing bool, err error) {
		about, err = e.inspectImage(ctx, Image{ID: name, Platform: platform}.Ref())
		if err != nil && !errdefs.IsNotFound(err) {
			return false, err
		}
		// The containerd store describes an index of which it holds no image as one for no platform.
		return err != nil || about.Os == "" || platform != "" && !Serves(platformOf(about), platform), nil
	}
	missing, err := look()
	if missing && policy == system.PullNever {
		return Image{}, schema.ImageUnavailable.Reason("the engine has no image %s, and pull_policy is never", wanted).
			Try("pull or build it first")
	} else if missing || err == nil && policy == system.PullAlways {
		if err := e.pull(ctx, name, platform, say); err != nil {
			return Image{}, blame(ctx, err, schema.ImageUnavailable)
		}
		missing, err = look()
	}
	if err != nil {
		return Image{}, err
	} else if missing {
		return Image{}, schema.ImageUnavailable.Reason("after a pull, the engine still shows no image %s", wanted).
			Try("choose a platform that the image has; with the containerd store, use Docker 28.1 or later")
	}
	found, err := identify(about, about.RootFS.Layers)
	found.Platform = cmp.Or(platform, found.Platform)
	return found, err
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
	progress := downloads{image: name, say: say, got: map[string]int64{}, sizes: map[string]int64{}}
	return e.follow(ctx, "pulling "+name, pullSilence*e.timeout, func(ctx context.Context) (io.ReadCloser, error) {
		return e.api.ImagePull(ctx, name, image.PullOptions{RegistryAuth: auth, Platform: platform})
	}, progress.note)
}

// identify digests an image's content and the settings that bear on how it runs.
// An id would not do: it covers the time of the build.
func identify(about image.InspectResponse, content []string) (Image, error) {
	found := imageOf(about)
	facts := []any{about.Os, about.Architecture, about.Variant, content}
	if c := about.Config; c != nil {
		facts = append(facts, c.User, c.WorkingDir, c.StopSignal, fmt.Sprintf("%q", [][]string{c.Env, c.Entrypoint, c.Cmd}), fmt.Sprint(c.Volumes))
		for target := range c.Volumes {
			found.Volumes = append(found.Volumes, path.Join("/", target))
		}
		slices.Sort(found.Volumes)
		found.Exposed, found.StopSignal = tcpPorts(c.ExposedPorts), system.ParseSignal(c.StopSignal)
		if h := c.Healthcheck; h != nil {
			found.HealthPace = system.HealthPace{
				Interval: h.Interval, StartPeriod: h.StartPeriod, StartInterval: h.StartInterval, Retries: h.Retries,
			}
		}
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

func tcpPorts(exposed map[string]struct{}) (ports []int) {
	for entry := range exposed {
		number, protocol, _ := strings.Cut(entry, "/")
		if port, err := strconv.Atoi(number); err == nil && cmp.Or(protocol, "tcp") == "tcp" {
			ports = append(ports, port)
		}
	}
	slices.Sort(ports)
	return ports
}
