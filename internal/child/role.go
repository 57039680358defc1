package child

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

// Role is a job for which this program runs itself again, under another name.
type Role struct {
	// Name is the last element of the new process's first argument.
	Name string
	// Main does the job. If it returns, the process exits with status 0.
	Main func()
}

// playable has the roles that Play was given.
var playable []Role

// Play does the role that this process was started as, and exits. It returns if that is none of them.
// It is the first act of main, and of the TestMain of each package whose tests start a role.
func Play(roles ...Role) {
	playable = append(playable, roles...)
	for _, role := range roles {
		if len(os.Args) > 0 && filepath.Base(os.Args[0]) == role.Name {
			role.Main()
			os.Exit(0)
		}
	}
}

// Self returns the command that runs this program again, as a role. It panics unless Play was given that
// role, since the new process would then do all that this one does, and start another in its turn.
func Self(ctx context.Context, role string) *exec.Cmd {
	if !slices.ContainsFunc(playable, func(r Role) bool { return r.Name == role }) {
		panic("this program cannot be " + role + ": give that role to child.Play, in main or TestMain")
	}
	path, err := "/proc/self/exe", error(nil) // still this program after its file is rebuilt
	if runtime.GOOS != "linux" {
		path, err = os.Executable()
	}
	cmd := exec.CommandContext(ctx, path)
	cmd.Args, cmd.Err = []string{role}, err
	return cmd
}
