package child_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child"
)

var greeter = child.Role{Name: "greeter", Main: func() { fmt.Print("hello") }}

func TestMain(m *testing.M) {
	child.Play(greeter)
	m.Run()
}

func TestARoleDoesItsJobAndNothingElse(t *testing.T) {
	out, err := child.Self(t.Context(), greeter.Name).CombinedOutput()
	require.NoError(t, err)
	require.Equal(t, "hello", string(out))
}

func TestARoleThatIsNotPlayedCannotBeStarted(t *testing.T) {
	require.PanicsWithValue(t, "this program cannot be forgotten: give that role to child.Play, in main or TestMain",
		func() { child.Self(t.Context(), "forgotten") })
}
