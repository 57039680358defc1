// Package image says what an image's settings mean for a service, whatever the backend. Its folders get images
// onto this machine with no engine.
package image

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	docker "github.com/moby/docker-image-spec/specs-go/v1"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// Config holds an image's settings.
type Config = docker.DockerOCIImageConfig

// Facts are what every backend must know of an image.
type Facts struct {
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

// Describe reads an image's settings, which may be nil. content stands for its files, as the digests of its layers
// do. The image's id would not do as a digest: it covers the time of the build.
func Describe(platform oci.Platform, content []string, c *Config) (found Facts, err error) {
	digested := []any{platform.OS, platform.Architecture, platform.Variant, content}
	if c != nil {
		digested = append(digested, c.User, c.WorkingDir, c.StopSignal,
			fmt.Sprintf("%q", [][]string{c.Env, c.Entrypoint, c.Cmd}), fmt.Sprint(c.Volumes))
		for target := range c.Volumes {
			found.Volumes = append(found.Volumes, path.Join("/", target))
		}
		slices.Sort(found.Volumes)
		found.Exposed, found.StopSignal = tcpPorts(c.ExposedPorts), system.ParseSignal(c.StopSignal)
		found.Health, found.HealthPace = healthOf(c)
	}
	text, err := json.Marshal(append(digested, found.Health))
	found.Digest = schema.Sum(text)
	return found, err
}

func healthOf(c *Config) (*system.Health, system.HealthPace) {
	h := c.Healthcheck
	if h == nil {
		return nil, system.HealthPace{}
	}
	pace := system.HealthPace{
		Interval: h.Interval, StartPeriod: h.StartPeriod, StartInterval: h.StartInterval, Retries: h.Retries,
	}
	if len(h.Test) < 2 {
		return nil, pace
	}
	health := &system.Health{Command: h.Test[1:], Timeout: cmp.Or(h.Timeout, 30*time.Second)}
	if h.Test[0] == "CMD-SHELL" {
		shell := c.Shell
		if len(shell) == 0 {
			shell = []string{"/bin/sh", "-c"}
		}
		health.Command = slices.Concat(shell, h.Test[1:])
	}
	return health, pace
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
