//go:build !linux

package main

import (
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/script"
)

// roles leaves out those of a world, which needs Linux.
var roles = []child.Role{script.Engine}
