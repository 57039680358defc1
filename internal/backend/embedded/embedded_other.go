//go:build !linux

package embedded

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

func (*launcher) Start(context.Context, wire.Spec) (backend.Agent, error) {
	return nil, backend.RequireLinux()
}
