//go:build !linux

package child

import "os/exec"

func tie(*exec.Cmd) (end func()) { return func() {} }
