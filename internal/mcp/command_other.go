//go:build !linux

package mcp

import (
	"os"
	"syscall"
)

func self() (string, error) { return os.Executable() }

func tied() *syscall.SysProcAttr { return nil }
