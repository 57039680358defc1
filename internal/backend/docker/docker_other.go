//go:build !linux

package docker

import (
	"context"

	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child"
)

var (
	roles     []child.Role
	openWorld func(context.Context, wire.Spec, backend.Hooks) (backend.Backend, error)
)
