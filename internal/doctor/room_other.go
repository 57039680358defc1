//go:build !linux

package doctor

import "github.com/thesis/thesis/pkg/schema"

func writableRoom(string) (uint64, error) {
	return 0, schema.HostUnfit.Reason("worlds run only on Linux")
}
