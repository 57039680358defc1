package cli

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/version"
	"github.com/thesis/thesis/pkg/schema"
)

var _ = register(func(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Say which thesis this is",
		Example: "  thesis version --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			b := version.Build()
			doc := struct {
				Schema string `json:"schema"`
				schema.Build
			}{"thesis.version/1", b}
			return a.print(doc, func(w io.Writer) {
				fmt.Fprintf(w, "thesis %s (commit %s, %s, %s)\n", b.Version, cmp.Or(b.Commit, "unknown"), b.Toolchain, b.Platform)
			})
		},
	}
})
