//go:build !linux

package idmap

import (
	"errors"
	"os/exec"
)

// Host returns the most that this process can have.
func Host() Map { return single("only Linux has user namespaces", "run on Linux") }

// Start needs Linux.
func (m Map) Start(*exec.Cmd) (wait func() error, err error) { return nil, errors.ErrUnsupported }
