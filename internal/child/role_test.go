package child_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child"
)

var greeter = child.Role{Name: "greeter", Main: func() { fmt.Print("hello") }}

var caller = child.Role{Name: "caller", Main: func() {
	out, err := child.Self(context.Background(), greeter.Name).Output()
	fmt.Printf("%s %v", out, err)
}}

var treeRunner = child.Role{Name: "tree-runner", Main: func() {
	cmd := exec.CommandContext(context.Background(), "sh", "-c", os.Args[1])
	cmd.Stdout = os.Stdout
	_, _ = child.RunTree(cmd)
}}

func TestMain(m *testing.M) {
	child.Play(caller, greeter, treeRunner, child.Reaper)
	m.Run()
}

func TestARoleDoesItsJobAndNothingElse(t *testing.T) {
	out, err := child.Self(t.Context(), greeter.Name).CombinedOutput()
	require.NoError(t, err)
	require.Equal(t, "hello", string(out))
}

func TestARoleCanStartOneThatIsListedAfterIt(t *testing.T) {
	out, err := child.Self(t.Context(), caller.Name).CombinedOutput()
	require.NoError(t, err)
	require.Equal(t, "hello <nil>", string(out))
}

func TestARoleThatIsNotPlayedCannotBeStarted(t *testing.T) {
	require.PanicsWithValue(t, "this program cannot be forgotten: give that role to child.Play, in main or TestMain",
		func() { child.Self(t.Context(), "forgotten") })
}
