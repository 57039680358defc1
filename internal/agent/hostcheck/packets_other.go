//go:build !linux

package hostcheck

import (
	"context"
	"errors"
)

func packets(context.Context, Opener) error { return errors.ErrUnsupported }
