//go:build unix

package throttle

import "syscall"

const stop, resume = syscall.SIGSTOP, syscall.SIGCONT
