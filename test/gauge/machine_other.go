//go:build !linux

package main

import "time"

func watchMachine(time.Duration) { panic("only Linux has worlds") }
