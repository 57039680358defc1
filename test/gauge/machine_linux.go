package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/test/gauge/sample"
)

var paths = []string{sample.Synced, sample.Unsynced, sample.Layer, sample.Declared}

// trueTime asks the kernel itself, where package time asks the vDSO.
func trueTime(clock int32) int64 {
	var t unix.Timespec
	_ = unix.ClockGettime(clock, &t)
	return t.Nano()
}

func attempt(what string, try func() (int64, error)) {
	s := sample.Sample{What: what, Sent: trueTime(unix.CLOCK_REALTIME)}
	var err error
	s.N, err = try()
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		s.Peer = unix.ErrnoName(errno)
	}
	s.At = trueTime(unix.CLOCK_REALTIME)
	_ = json.NewEncoder(os.Stdout).Encode(s)
}

// watchMachine logs what the gauge's clocks, disk and limits do.
func watchMachine(every time.Duration) {
	inspectFiles()
	born, trulyBorn := time.Now(), trueTime(unix.CLOCK_MONOTONIC)
	for {
		attempt(sample.Wall,
			func() (int64, error) { return time.Now().UnixNano() - trueTime(unix.CLOCK_REALTIME), nil })
		attempt(sample.Monotonic, func() (int64, error) {
			return int64(time.Since(born)) - (trueTime(unix.CLOCK_MONOTONIC) - trulyBorn), nil
		})
		for _, path := range paths {
			attempt(path, func() (int64, error) { return appendRecord(path) })
		}
		releaseMemory := hoard(sample.Memory, func() (func(), error) {
			piece, err := unix.Mmap(-1, 0, sample.Piece, unix.PROT_WRITE,
				unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
			return func() { _ = unix.Munmap(piece) }, err
		})
		releaseDescriptors := hoard(sample.Descriptors, func() (func(), error) {
			fd, err := unix.Dup(1)
			return func() { _ = unix.Close(fd) }, err
		})
		time.Sleep(every)
		releaseMemory()
		releaseDescriptors()
		rounds.Add(1)
	}
}

func inspectFiles() {
	for _, path := range paths {
		data, err := os.ReadFile(path)
		attempt(sample.Found+path, func() (int64, error) {
			if err != nil {
				return -1, err
			}
			return int64(len(data)), nil
		})
		if path == sample.Synced {
			attempt(sample.Flipped,
				func() (int64, error) { return int64(len(data) - bytes.Count(data, []byte("x"))), nil })
		}
	}
}

func appendRecord(path string) (size int64, err error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	if _, err = f.Write(bytes.Repeat([]byte("x"), sample.Record)); err == nil && path == sample.Synced {
		err = f.Sync()
	}
	return must(f.Stat()).Size(), err
}

// hoard takes as much as it can, up to sample.Wanted. If it is refused, it keeps
// what it got until release is called, but for a piece of memory for the runtime.
func hoard(what string, take func() (giveBack func(), err error)) (release func()) {
	held := make([]func(), 0, sample.Wanted)
	shrink := func(to int) {
		for ; len(held) > to; held = held[:len(held)-1] {
			held[len(held)-1]()
		}
	}
	attempt(what, func() (int64, error) {
		for len(held) < sample.Wanted {
			giveBack, err := take()
			if got := len(held); err != nil {
				if what == sample.Memory {
					shrink(max(0, got-1))
				}
				return int64(got), err
			}
			held = append(held, giveBack)
		}
		shrink(0)
		return sample.Wanted, nil
	})
	return func() { shrink(0) }
}
