package child

import "golang.org/x/sys/unix"

// Noexec reports whether a path is on a mount from which no program may run.
func Noexec(path string) bool {
	var mount unix.Statfs_t
	return unix.Statfs(path, &mount) == nil && mount.Flags&unix.ST_NOEXEC != 0
}
