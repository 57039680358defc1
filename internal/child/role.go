package child

import (
	"os"
	"path/filepath"
)

// Role is a job for which this program runs itself again, under another name.
type Role struct {
	// Name is the last element of the new process's first argument.
	Name string
	// Main does the job. If it returns, the process exits with status 0.
	Main func()
}

// Play does the role that this process was started as, and exits. It returns if that is none of them.
func Play(roles ...Role) {
	for _, role := range roles {
		if len(os.Args) > 0 && filepath.Base(os.Args[0]) == role.Name {
			role.Main()
			os.Exit(0)
		}
	}
}
