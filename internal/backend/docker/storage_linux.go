package docker

import (
	"fmt"
	"os"
	"strings"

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

// tmpfsOwners maps the target of each tmpfs whose owner the engine does not set to its uid and gid, or to -1.
func (s *service) tmpfsOwners() map[string][2]int {
	owners := map[string][2]int{}
	for _, m := range s.Mounts {
		owner := [2]int{-1, -1}
		for option := range strings.SplitSeq(m.Options, ",") {
			_, _ = fmt.Sscanf(option, "uid=%d", &owner[0])
			_, _ = fmt.Sscanf(option, "gid=%d", &owner[1])
		}
		if m.Kind == system.MountTmpfs && !m.ReadOnly && owner != [2]int{-1, -1} && !s.backend.engine.OwnsTmpfs() {
			owners[m.Target] = owner
		}
	}
	return owners
}

// ownTmpfs sets those owners in a container that waits at its gate.
func (s *service) ownTmpfs(pid int) error {
	for target, owner := range s.tmpfsOwners() {
		dir, err := securejoin.SecureJoin(fmt.Sprintf("/proc/%d/root", pid), target)
		if err == nil {
			err = os.Lchown(dir, owner[0], owner[1])
		}
		if err != nil {
			return fmt.Errorf("setting the owner of %s: %w", target, err)
		}
	}
	return nil
}
