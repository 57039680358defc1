package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/text/suggest"
)

// helpCommand takes the place of cobra's, which succeeds on a topic that does not exist.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use: "help [COMMAND…]", Short: "Explain a command, with examples", Example: "  thesis help run\n  thesis help runs verify",
		Args: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err == nil && len(rest) > 0 {
				err = fmt.Errorf("unknown command %q%s", rest[0], suggest.For(rest[0], namesUnder(topic)))
			}
			return err
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			topic, _, _ := cmd.Root().Find(args)
			return oneOf(namesUnder(topic)...).matching(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, _, _ := cmd.Root().Find(args)
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}

func namesUnder(cmd *cobra.Command) (names []string) {
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	return names
}

// firstExamples gives a group of commands the first example of each.
func firstExamples(members []*cobra.Command) string {
	var lines []string
	for _, cmd := range members {
		first, _, _ := strings.Cut(cmd.Example, "\n")
		lines = append(lines, first)
	}
	return strings.Join(lines, "\n")
}
