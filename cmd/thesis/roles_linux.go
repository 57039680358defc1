package main

import (
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/fault/clock"
	disk "github.com/thesis/thesis/internal/fault/disk/server"
	"github.com/thesis/thesis/internal/script"
)

// roles are the jobs for which thesis runs itself again.
var roles = []child.Role{
	clock.Tracer,
	disk.Role,
	script.Engine,
}
