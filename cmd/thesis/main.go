// Command thesis tells a pipeline whether a distributed system keeps its promises under faults.
package main

import (
	"os"

	"github.com/thesis/thesis/internal/agent"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/cli"
)

func main() {
	child.Play(roles...)
	agent.Reexec()
	os.Exit(cli.Main(os.Args[1:]))
}
