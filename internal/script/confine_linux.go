//go:build !race

package script

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// confine has the kernel end this process well past its limits. It is address
// space that is limited: RLIMIT_DATA lets through one mapping of any size over
// space that is already reserved, which is how Go allocates.
func confine(limits Limits) error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return err
	}
	const slack = 128 << 20 // the heap grows by 64 MiB at a time
	return errors.Join(
		lower(syscall.RLIMIT_AS, pages*uint64(os.Getpagesize())+2*uint64(limits.Memory)+slack),
		lower(syscall.RLIMIT_CPU, uint64(2*limits.Compute/time.Second)+10),
		lower(syscall.RLIMIT_CORE, 0),
	)
}

func lower(resource int, to uint64) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(resource, &limit); err != nil {
		return err
	}
	return syscall.Setrlimit(resource, &syscall.Rlimit{Cur: min(limit.Cur, to), Max: min(limit.Max, to)})
}
