// Package agent is the process that runs one world. It is inside the world's
// own network, and stamps all that happens there on one clock.
package agent

import (
	"fmt"
	"os"

	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/child"
)

// Role is the agent. It reads a wire.Spec on stdin, and answers on stdout.
var Role = child.Role{Name: wire.AgentName, Main: func() {
	if err := serve(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}}
