//go:build !linux

package cache

import (
	"context"
	"errors"
	"os"
)

var errNotLinux = errors.New("images are unpacked only on Linux")

type locks struct{ *os.File }

func openLocks(string) (*locks, error)             { return nil, errNotLinux }
func (*locks) share(context.Context, string) error { return errNotLinux }
func (*locks) take(context.Context, string) error  { return errNotLinux }
func (*locks) tryTake(string) (bool, error)        { return false, errNotLinux }
func (*locks) isHeldElsewhere(string) bool         { return false }
func (*locks) release(string)                      {}

type watch struct {
	file *os.File
	left int
}

func (*watch) start(string) bool { return false }
func (*watch) stop()             {}
func (*watch) isQuiet() bool     { return false }

func (survey) do(*os.File) answer          { return answer{} }
func fingerprint(surveyed) (string, error) { return "", errNotLinux }

func makePrivate(string) error { return errNotLinux }
func canWhiteOut(string) bool  { return false }
func syncDisk(string) error    { return errNotLinux }
func inodeOf(string) uint64    { return 0 }
func diskUse(string) int64     { return 0 }
func startWriting(*os.File)    {}
func (*plan) write() error     { return errNotLinux }
