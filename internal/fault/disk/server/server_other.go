//go:build !linux

package server

import "errors"

func newControl() any { panic(errors.ErrUnsupported) }
