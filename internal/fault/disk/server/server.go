// Package server is the file system behind package disk. It keeps its files in memory, and serves them through FUSE.
package server

import (
	"github.com/thesis/thesis/internal/child/sidecar"
	"github.com/thesis/thesis/internal/fault/disk"
)

// Role is the sidecar that disk.Mount starts.
var Role = sidecar.Role(disk.ServerName, newControl)
