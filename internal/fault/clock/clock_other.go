//go:build !(linux && amd64)

package clock

import "errors"

var errUnsupported = errors.New("clocks can be changed only on Linux on x86-64")

func newControl() any { panic(errUnsupported) }
