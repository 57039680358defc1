package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/thesis/thesis/internal/run/plan"
)

// commandsIn reads an example as a shell does, and each thesis in it as thesis does.
func commandsIn(example string) (paths []string, err error) {
	script, err := syntax.NewParser().Parse(strings.NewReader(example), "")
	if err != nil {
		return nil, err
	}
	for node := range syntax.Preorder(script) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "thesis" {
			args, err := expand.Fields(nil, call.Args[1:]...)
			if err != nil {
				return nil, err
			}
			cmd, err := read(args)
			if err != nil {
				return nil, fmt.Errorf("%q: %w", args, err)
			}
			paths = append(paths, cmd.CommandPath())
		}
	}
	return paths, nil
}

func read(args []string) (*cobra.Command, error) {
	cmd, rest, err := new(app).root().Find(args)
	if err != nil {
		return nil, err
	}
	if cmd.HasSubCommands() {
		return nil, errors.New("it names no command")
	}
	err = errors.Join(cmd.ParseFlags(rest), cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
	faults, _ := cmd.Flags().GetStringArray("fault")
	for _, text := range faults {
		_, bad := plan.ParseFault(text, "--fault")
		err = errors.Join(err, bad)
	}
	return cmd, err
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	queue, walked := []*cobra.Command{new(app).root()}, 0
	for ; len(queue) > 0; queue, walked = queue[1:], walked+1 {
		cmd := queue[0]
		if cmd.Hidden {
			continue
		}
		queue = append(queue, cmd.Commands()...)
		paths, err := commandsIn(cmd.Example)
		require.NoError(t, err, cmd.CommandPath())
		assert.NotEmpty(t, cmd.Short, cmd.CommandPath())
		assert.True(t, slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(path+" ", cmd.CommandPath()+" ") }),
			"%s has no example of itself", cmd.CommandPath())
	}
	assert.Greater(t, walked, 30)
}

func TestAWrongExampleIsNoticed(t *testing.T) {
	for _, example := range []string{
		"thesis rnu", "thesis runs", "thesis run --wrolds 3", "thesis run --worlds many", "thesis replay",
		"thesis run --fault proc.kill(n1)@1s..2s", "thesis run --fault 'proc.kill(n1)'", "thesis help rnu",
	} {
		_, err := commandsIn(example)
		assert.Error(t, err, example)
	}
}
