//go:build !linux

package agent

import (
	"io"

	"github.com/thesis/thesis/internal/backend"
)

func serve(io.Reader, io.Writer) error { return backend.RequireLinux() }
