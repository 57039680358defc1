//go:build !unix

package throttle

import "syscall"

// No world runs here, but the table of faults must compile.
const stop, resume = syscall.Signal(0), syscall.Signal(0)
