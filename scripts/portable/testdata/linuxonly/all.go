package linuxonly

import "syscall"

func thread() int { return syscall.Gettid() + onLinux }
