package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/client"
	"golang.org/x/sync/errgroup"
)

// The labels on every container and volume that thesis makes. It makes no networks.
const (
	// OwnerLabel names the runner: see owner.
	OwnerLabel = "thesis.owner"
	// AttemptLabel is the run's attempt, and WorldLabel is random for each world.
	AttemptLabel = "thesis.attempt"
	WorldLabel   = "thesis.world"
	// RoleLabel is RoleAgent on what belongs to the agent's own container.
	RoleLabel = "thesis.role"
	RoleAgent = "agent"
)

// The kinds of Object.
const (
	KindContainer = "container"
	KindVolume    = "volume"
	KindImage     = "image"
)

// Object is something in the engine.
type Object struct {
	Kind   string            `json:"kind"`
	Name   string            `json:"name"`
	Labels map[string]string `json:"-"`
}

// List returns the containers, then the volumes, that have a label: "NAME" or "NAME=VALUE".
func (e *Engine) List(ctx context.Context, label string) (found []Object, err error) {
	filter := filters.NewArgs(filters.Arg("label", label))
	err = e.Do(ctx, "listing containers and volumes", func(ctx context.Context, api *client.Client) error {
		containers, err := api.ContainerList(ctx, container.ListOptions{All: true, Filters: filter})
		if err != nil {
			return err
		}
		for _, c := range containers {
			found = append(found, Object{KindContainer, strings.TrimPrefix(append(c.Names, c.ID)[0], "/"), c.Labels})
		}
		volumes, err := api.VolumeList(ctx, volume.ListOptions{Filters: filter})
		for _, v := range volumes.Volumes {
			found = append(found, Object{KindVolume, v.Name, v.Labels})
		}
		return err
	})
	slices.SortFunc(found, func(a, b Object) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) })
	return found, err
}

// Purge returns once nothing has the label, but for what spare (if not nil) chooses.
func (e *Engine) Purge(ctx context.Context, label string, spare func(Object) bool) error {
	// Another process may be removing the same things, which the engine answers with errors that pass.
	for deadline := time.Now().Add(e.timeout); ; {
		found, err := e.List(ctx, label)
		if spare != nil {
			found = slices.DeleteFunc(found, spare)
		}
		if err != nil || len(found) == 0 {
			return err
		}
		if err := e.Remove(ctx, found); err != nil {
			if time.Now().After(deadline) {
				return err
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
}

// Remove removes objects, each kind before the kinds that it may be using.
func (e *Engine) Remove(ctx context.Context, objects []Object) (err error) {
	for _, kind := range []string{KindContainer, KindVolume, KindImage} {
		var group errgroup.Group
		for _, o := range objects {
			if o.Kind == kind {
				group.Go(func() error { return e.remove(ctx, o) })
			}
		}
		err = errors.Join(err, group.Wait())
	}
	return err
}

func (e *Engine) remove(ctx context.Context, o Object) error {
	return e.Do(ctx, "removing "+o.Kind+" "+o.Name, func(ctx context.Context, api *client.Client) (err error) {
		switch o.Kind {
		case KindContainer:
			// The volumes that an image declares have no label, and go only with their container.
			err = api.ContainerRemove(ctx, o.Name, container.RemoveOptions{Force: true, RemoveVolumes: true})
		case KindVolume:
			err = api.VolumeRemove(ctx, o.Name, false)
		case KindImage:
			_, err = api.ImageRemove(ctx, o.Name, imageRemoval)
		}
		if errdefs.IsNotFound(err) {
			return nil
		}
		return err
	})
}

// Leftovers lists what this user's runners on this host left when they died,
// and the agent images of other builds of thesis that no container uses.
func (e *Engine) Leftovers(ctx context.Context) ([]Object, error) {
	found, err := e.List(ctx, OwnerLabel)
	if err != nil {
		return nil, err
	}
	self := me()
	found = slices.DeleteFunc(found, func(o Object) bool { return !self.outlived(o.Labels[OwnerLabel]) })
	images, err := e.oldAgentImages(ctx, 0)
	return append(found, images...), err
}

// RemoveLeftovers removes what Leftovers listed, though an agent may be removing some of it too.
func (e *Engine) RemoveLeftovers(ctx context.Context, leftovers []Object) error {
	listed := func(o Object) bool {
		return slices.ContainsFunc(leftovers, func(l Object) bool { return l.Kind == o.Kind && l.Name == o.Name })
	}
	images := slices.DeleteFunc(slices.Clone(leftovers), func(o Object) bool { return o.Kind != KindImage })
	return errors.Join(e.Purge(ctx, OwnerLabel, func(o Object) bool { return !listed(o) }), e.Remove(ctx, images))
}
