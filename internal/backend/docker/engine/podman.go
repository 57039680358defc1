package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/client"
)

// Podman takes Docker's requests, and makes of some of them another container than Docker would. This file has it
// make the same one, so that a system gets the same verdict on both.

func (e *Engine) podman() bool {
	return slices.ContainsFunc(e.Version.Components,
		func(c types.ComponentVersion) bool { return strings.HasPrefix(c.Name, "Podman") })
}

// Product is the engine's name and version.
func (e *Engine) Product() string {
	if e.podman() {
		return "Podman " + e.Version.Version
	}
	return "Docker " + e.Version.Version
}

// spellOutDefaults asks for what Docker does unasked. It changes no map or slice that it is given.
func spellOutDefaults(config *container.Config, host *container.HostConfig) {
	if host.NetworkMode.IsContainer() {
		// A container has the host name of the one whose network it joins.
		host.UTSMode = container.UTSMode(host.NetworkMode)
	}
	for _, name := range []string{"AUDIT_WRITE", "MKNOD", "NET_RAW"} {
		if !slices.ContainsFunc(host.CapDrop, func(dropped string) bool {
			return slices.Contains([]string{"ALL", name, "CAP_" + name}, strings.ToUpper(dropped))
		}) {
			host.CapAdd = append(slices.Clip(host.CapAdd), name)
		}
	}
	config.Env = slices.Clone(config.Env)
	for i, entry := range config.Env {
		// A bare name is to remove the image's variable. Podman would give it the value that the engine itself has.
		if !strings.Contains(entry, "=") {
			config.Env[i] += "="
		}
	}
	host.Tmpfs = tmpfsAsOnDocker(host)
}

// liftPidsLimit removes the limit on threads that Podman sets unasked, wherever it may set one.
func (e *Engine) liftPidsLimit(ctx context.Context, host *container.HostConfig) error {
	if host.PidsLimit != nil {
		return nil
	}
	info, err := e.info(ctx)
	if err != nil {
		return err
	}
	delegated := info.CgroupDriver == "systemd" && info.CgroupVersion == "2"
	if info.PidsLimit && (delegated || !slices.Contains(info.SecurityOptions, "name=rootless")) {
		host.PidsLimit = new(int64(-1))
	}
	return nil
}

// OwnsTmpfs reports whether Create honours the uid and gid options of a tmpfs. If not, the caller must.
func (e *Engine) OwnsTmpfs() bool { return !e.podman() }

func tmpfsAsOnDocker(host *container.HostConfig) map[string]string {
	all := map[string]string{}
	if host.ReadonlyRootfs {
		// Podman would leave these writable.
		for _, target := range []string{"/run", "/tmp", "/var/tmp"} {
			if !slices.ContainsFunc(host.Mounts, func(m mount.Mount) bool { return m.Target == target }) {
				all[target] = "ro,tmpcopyup"
			}
		}
	}
	for target, options := range host.Tmpfs {
		all[target] = tmpfsOptions(options)
	}
	return all
}

// tmpfsOptions keeps Podman from filling a tmpfs with the files that it covers, and from letting them run. It
// leaves out what Podman refuses: an owner, and an option that a later one overrides.
func tmpfsOptions(given string) string {
	byName := map[string]string{"exec": "noexec", "tmpcopyup": "notmpcopyup"}
	for option := range strings.SplitSeq(given, ",") {
		if name, _, _ := strings.Cut(option, "="); name != "" && name != "uid" && name != "gid" {
			byName[strings.TrimPrefix(name, "no")] = option
		}
	}
	return strings.Join(slices.Sorted(maps.Values(byName)), ",")
}

// fillVolumes has Podman give a new container's volumes the files and the owner that the image has there. Docker
// does so when it makes the container. Podman waits for its start, or for an archive, which may be empty.
func (e *Engine) fillVolumes(ctx context.Context, name string, mounts []mount.Mount) error {
	const emptyArchive = 1024
	for _, m := range mounts {
		if m.Type != mount.TypeVolume || m.VolumeOptions == nil || m.VolumeOptions.NoCopy {
			continue
		}
		err := e.Do(ctx, "filling the volume at "+m.Target, func(ctx context.Context, api *client.Client) error {
			nothing := bytes.NewReader(make([]byte, emptyArchive))
			return api.CopyToContainer(ctx, name, m.Target, nothing, container.CopyToContainerOptions{})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// prepare has Podman do all that comes before a container's start. An attach would too, but not say why it failed.
func (e *Engine) prepare(ctx context.Context, name string) error {
	return e.Do(ctx, "starting a container", func(ctx context.Context, _ *client.Client) error {
		return e.askPodman(ctx, http.MethodPost, "containers/"+name+"/init", func(io.Reader) error { return nil })
	})
}

// askPodman calls Podman's own API, which it serves beside Docker's.
func (e *Engine) askPodman(ctx context.Context, method, path string, read func(io.Reader) error) error {
	return e.request(ctx, method, "/v4.0.0/libpod/"+path, func(reply *http.Response) error {
		if reply.StatusCode < http.StatusBadRequest {
			return read(reply.Body)
		}
		refusal := struct{ Message string }{reply.Status}
		_ = json.NewDecoder(reply.Body).Decode(&refusal)
		return errors.New(refusal.Message)
	})
}
