// Command thesis tells a pipeline whether a distributed system keeps its promises under faults.
package main

import (
	"os"

	"github.com/thesis/thesis/internal/agent"
	"github.com/thesis/thesis/internal/agent/antithesis"
	backends "github.com/thesis/thesis/internal/backend/all"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/cli"
	"github.com/thesis/thesis/internal/fault/clock"
	disk "github.com/thesis/thesis/internal/fault/disk/server"
	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/script"
)

// roles are the jobs for which thesis runs itself again.
var roles = append(backends.Roles(),
	agent.Role,
	antithesis.StopFaults,
	cache.Role,
	child.Reaper,
	clock.Tracer,
	disk.Role,
	script.Engine,
)

func main() {
	child.Play(roles...)
	os.Exit(cli.Main(os.Args[1:]))
}
