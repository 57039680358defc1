package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/shard/kube/pod"
	"github.com/thesis/thesis/pkg/schema"
)

// The client of --on kubernetes runs these in its pods.
var _ = register(func(a *app) *cobra.Command {
	verb := func(use, short string, do func(*cobra.Command) error) *cobra.Command {
		run := func(cmd *cobra.Command, _ []string) error { return do(cmd) }
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: run}
	}
	var offset int64
	follow := verb("follow", "Print the shard's progress", func(cmd *cobra.Command) error {
		return pod.Follow(cmd.Context(), os.Stdout, offset)
	})
	follow.Flags().Var(bounded[int64]{&offset, 0, schema.MaxInt}, "from", "how many bytes of it to skip")
	cmd := group("pod", "Work inside a pod of --on kubernetes", follow,
		verb("serve", "Run one shard", func(cmd *cobra.Command) error {
			notesTo := func(w io.Writer) func(string) { return terminal.NewProgress(w).Note }
			return pod.Serve(cmd.Context(), a.log, notesTo)
		}),
		verb("give", "Read the shard's order and project", func(cmd *cobra.Command) error {
			return pod.Give(cmd.Context(), os.Stdin, os.Stdout)
		}),
		verb("pin", "Read which images to pull", func(*cobra.Command) error { return pod.Pin(os.Stdin) }),
		verb("fetch", "Write the shard's answer and evidence", func(*cobra.Command) error {
			return pod.Fetch(os.Stdout)
		}),
		verb("stop", "Interrupt the shard", func(*cobra.Command) error { return pod.Stop() }),
		verb("release", "Let the pod end", func(*cobra.Command) error { return pod.Release() }),
	)
	cmd.Hidden = true
	return cmd
})
