// Package version says which thesis this is, and on what it runs.
package version

import (
	"os"
	"runtime"
	"strings"

	"github.com/thesis/thesis/pkg/schema"
)

// Number is the version of thesis.
const Number = "0.1.0"

// commit is set by scripts/build.sh.
var commit string

// Build describes this binary.
func Build() schema.Build {
	return schema.Build{Version: Number, Commit: commit, Toolchain: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
}

// Host describes this machine.
func Host() schema.Host {
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	return schema.Host{Kernel: strings.TrimSpace(string(kernel)), CPUs: runtime.NumCPU()}
}
