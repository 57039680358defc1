// Package resolve finds and unpacks the image of each service, once a run.
package resolve

import (
	"context"
	"errors"

	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/image/local"
	"github.com/thesis/thesis/internal/system"
)

// Image is a service's image.
type Image struct {
	local.Image
	// Pulled is NAME@DIGEST, if it came from a registry.
	Pulled string
}

// Images are those of one run. None is pruned before Close.
type Images struct {
	// Of is by service.
	Of map[string]Image
}

// Services resolves the image of each of these services. It tells note of anything that takes long.
func Services(ctx context.Context, ids idmap.Map, services []system.Service, note func(string)) (*Images, error) {
	return nil, errors.ErrUnsupported
}

// Close lets the images be pruned.
func (*Images) Close() error { return nil }
