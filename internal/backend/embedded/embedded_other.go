//go:build !linux

package embedded

import (
	"context"

	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/system"
)

var (
	roles     []child.Role
	notes     func(system.System) []string
	tryImages func(context.Context) (string, error)
	openWorld func(context.Context, wire.Spec, backend.Hooks) (backend.Backend, error)
)

func checkAccount(system.Service, idmap.Map) error { return nil }

func (*launcher) Start(context.Context, wire.Spec) (backend.Agent, error) {
	return nil, backend.RequireLinux()
}
