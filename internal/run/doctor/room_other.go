//go:build !linux

package doctor

import "github.com/thesis/thesis/pkg/schema"

func writable(string) error {
	return schema.HostUnfit.Reason("worlds run only on Linux")
}
