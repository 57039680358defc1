// Command thesis tells a pipeline whether a distributed system keeps its promises under faults.
package main

import (
	"os"

	"github.com/thesis/thesis/internal/cli"
	"github.com/thesis/thesis/internal/world"
)

func main() {
	world.Reexec()
	os.Exit(cli.Main(os.Args[1:]))
}
