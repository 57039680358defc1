//go:build !linux

package trial

import (
	"context"
	"errors"
)

func packets(context.Context, Opener) error { return errors.ErrUnsupported }
