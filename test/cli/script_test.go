package cli

import (
	"errors"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/test/harness"
)

// TestScripts runs the folder script. Beside testscript's own commands there are:
//
//	exits N COMMAND…   run a command, which must exit with N
//	fixture            copy the fixture's project here, without its lock
//	need WHAT…         "namespaces" or a program; without it the script is NOT PROVEN
func TestScripts(t *testing.T) {
	t.Parallel()
	type testKey struct{}
	testscript.Run(t, testscript.Params{
		Dir:                 "script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars,
				append(harness.FixedEnv(env.WorkDir), "BIN="+harness.Bin, "ROOT="+testenv.Root())...)
			env.Values[testKey{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits,
			"fixture": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Check(harness.CopyFixture(ts.MkAbs(".")))
			},
			"need": func(ts *testscript.TestScript, _ bool, args []string) {
				for _, what := range args {
					if t := ts.Value(testKey{}).(testing.TB); what == "namespaces" {
						testenv.NeedNamespaces(t)
					} else {
						testenv.NeedProgram(t, what)
					}
				}
			},
		},
	})
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("it exited with %d, not %s", got, args[0])
	}
	ts.Check(harness.CheckDocument(ts.ReadFile("stdout")))
}
