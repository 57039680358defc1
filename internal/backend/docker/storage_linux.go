package docker

import (
	"fmt"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// sizeStorage is the agent's to do, since only it knows the memory of the engine's host.
func (b *Backend) sizeStorage() error {
	var found unix.Statfs_t
	if err := unix.Statfs(engine.Storage, &found); err != nil || found.Type != unix.TMPFS_MAGIC {
		return schema.HostUnfit.Reason("this engine did not make the tmpfs volume that it was asked for").
			Try("use Docker or Podman, with their local volume driver")
	}
	b.storage.Size = backend.StorageSize(b.sys)
	if err := unix.Mount("", engine.Storage, "", unix.MS_REMOUNT, fmt.Sprint("size=", b.storage.Size)); err != nil {
		return err
	}
	return b.storage.Watch(engine.Storage, engine.Storage)
}

// watchTmpfs finds the tmpfs mounts, which the engine makes anew at each start. It always gives /dev/shm a size.
func (s *service) watchTmpfs(pid int) {
	shm := system.Mount{Kind: system.MountTmpfs, Target: "/dev/shm", Options: "size=1"}
	for _, m := range append([]system.Mount{shm}, s.Mounts...) {
		storage := &s.backend.storage
		if m.Kind != system.MountTmpfs {
			continue
		} else if m.Sized() {
			storage = &s.backend.composeSized
		}
		// These fail only if the program has already ended.
		if dir, err := securejoin.SecureJoin(fmt.Sprintf("/proc/%d/root", pid), m.Target); err == nil {
			_ = storage.Watch(s.Name+m.Target, dir)
		}
	}
}

// Full implements backend.Backend.
func (b *Backend) Full() bool {
	// What a service writes outside its volumes goes to the engine's disk, which holds our root too.
	const leastRoom = 16 << 20
	var disk unix.Statfs_t
	return b.storage.Full() || unix.Statfs("/", &disk) == nil && disk.Bavail*uint64(disk.Bsize) < leastRoom
}

// ComposeSizeFull implements backend.Backend.
func (b *Backend) ComposeSizeFull() bool { return b.composeSized.Full() }
