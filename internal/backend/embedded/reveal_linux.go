package embedded

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/system"
)

// hiddenBy returns, for each of a service's bindings, what it would hide of the host and the service cannot run
// without. Those paths stand in for an image, in which they would not lie under a mount.
func hiddenBy(sys system.System, svc system.Service, bindings []binding) [][]string {
	hidden := make([][]string, len(bindings))
	for _, dir := range hostDirs(sys.Dir, svc.Program) {
		m, host := sys.MountAt(svc, dir)
		_, lacks := os.Stat(host)
		mountsItsOwn := lacks == nil || m != nil && m.Kind != system.MountTmpfs && m.Kind != system.MountVolume
		if mountsItsOwn || slices.Contains(system.HostFolders, dir) || dir == sys.Dir && !usesProject(svc, dir) {
			continue
		}
		for i, b := range slices.Backward(bindings) {
			if system.Within(dir, b.target) {
				hidden[i] = append(hidden[i], dir)
				break
			}
		}
	}
	return hidden
}

// usesProject reports whether a service works in the project's folder, or names it.
func usesProject(svc system.Service, dir string) bool {
	program, _ := filepath.EvalSymlinks(svc.Program)
	texts := slices.Concat([]string{svc.WorkingDir, svc.Program, program}, svc.Entrypoint, svc.Command, svc.Env)
	if svc.Health != nil {
		texts = append(texts, svc.Health.Command...)
	}
	return svc.WorkingDir == "" || slices.ContainsFunc(texts, func(s string) bool { return strings.Contains(s, dir) })
}

// bindUnder is bind, but the given paths, which are at or under the target, stay as they are.
func (v view) bindUnder(b binding, paths []string) error {
	var kept []string
	for _, path := range paths {
		if path != b.target {
			kept = append(kept, path)
			continue
		}
		entries, err := os.ReadDir(v.path(path))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			kept = append(kept, filepath.Join(path, entry.Name()))
		}
	}
	// A link is kept as a link.
	unfollowed := func(path string) string { return filepath.Join(v.path(filepath.Dir(path)), filepath.Base(path)) }
	trees := make([]int, len(kept))
	for i, path := range kept {
		const flags = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_RECURSIVE | unix.AT_SYMLINK_NOFOLLOW
		tree, err := unix.OpenTree(unix.AT_FDCWD, unfollowed(path), flags)
		if err != nil {
			return err
		}
		defer unix.Close(tree)
		// It is made in the source, since the binding may be read-only.
		point, err := securejoin.SecureJoin(b.source, strings.TrimPrefix(path, b.target))
		info, unknown := os.Lstat(unfollowed(path))
		if err = errors.Join(err, unknown); err == nil {
			err = makeMountPoint(point, info.IsDir())
		}
		if err != nil {
			return err
		}
		trees[i] = tree
	}
	err := v.bind(b)
	for i, path := range kept {
		if err == nil {
			err = unix.MoveMount(trees[i], "", unix.AT_FDCWD, unfollowed(path), unix.MOVE_MOUNT_F_EMPTY_PATH)
		}
	}
	return err
}
