//go:build !linux

package limit

import "errors"

const rlimitData, rlimitNofile = 0, 1

func adjust(int, int, func(uint64) uint64) (uint64, error) { return 0, errors.ErrUnsupported }
