//go:build !linux

package launch

import (
	"context"
	"runtime"

	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/pkg/schema"
)

func canEmbed() error {
	return schema.HostUnfit.Reason("worlds run only on Linux, and this is %s", runtime.GOOS).Try("run thesis on a Linux machine or VM")
}

func (*embedded) Start(context.Context, wire.Spec) (Agent, error) { return nil, canEmbed() }
