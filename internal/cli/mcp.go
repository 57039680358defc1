package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/mcp"
	"github.com/thesis/thesis/internal/script"
)

var _ = register(func(a *app) *cobra.Command {
	options := mcp.Options{Timeout: time.Hour, Compute: script.Limits{}.Filled().Compute}
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the project to a coding agent, over stdin and stdout",
		Long: `Serve the project to a coding agent, by the Model Context Protocol over stdin and stdout.

The agent can run, search, replay, shrink, check, diagnose and read evidence.
It cannot lock, prune, sweep or edit the project, nor read outside it.`,
		Example: "  thesis mcp\n  thesis mcp -C services/store --timeout 15m",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Dir = a.dir
			return mcp.Serve(cmd.Context(), options)
		},
	}
	cmd.Flags().Var(duration{&options.Timeout}, "timeout", "the most time that one program may take, its runs included")
	cmd.Flags().Var(duration{&options.Compute}, "compute", "the most processor time that one program's own JavaScript may use")
	return cmd
})
