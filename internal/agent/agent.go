// Package agent is the process that runs one world. It is inside the world's
// own network, and stamps all that happens there on one clock.
package agent

import (
	"fmt"
	"os"

	"github.com/thesis/thesis/internal/agent/hostcheck"
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend/all"
	"github.com/thesis/thesis/internal/child"
)

// Role is the agent. It reads a wire.Spec on stdin, and answers on stdout.
var Role = child.Role{Name: wire.AgentName, Main: func() {
	if err := serve(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}}

// Reexec is a FORWARD: use child.Play with Role and all.Roles.
func Reexec() {
	child.Play(all.Roles()...)
	if os.Getenv(hostcheck.SubjectVariable) != "" {
		os.Exit(0)
	}
	child.Play(Role)
}
