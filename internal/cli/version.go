package cli

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/version"
	"github.com/thesis/thesis/pkg/schema"
)

type versionResult struct {
	Schema string `json:"schema"`
	schema.Build
}

var versionDocument = declare[versionResult]("thesis.version/1", "version")

var _ = register(func(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Say which thesis this is",
		Example: "  thesis version --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			b := version.Build()
			return a.show(versionDocument(versionResult{Build: b}), func(w io.Writer) {
				commit := cmp.Or(b.Commit, "unknown")
				fmt.Fprintf(w, "thesis %s (commit %s, %s, %s)\n", b.Version, commit, b.Toolchain, b.Platform)
			})
		},
	}
})
