package embedded

import (
	"fmt"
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

// kept is a copy of the mounts at a path of the view, to be put back over a binding that hides them.
type kept struct {
	path  string
	tree  *os.File
	isDir bool
}

// bindAll mounts the bindings in order. The paths in hidden[i], at or under the target of binding i, stay as they are.
func (v view) bindAll(bindings []binding, hidden [][]string) error {
	over := make([][]kept, len(bindings))
	for i, b := range bindings {
		paths, err := v.below(b.target, hidden[i])
		if err != nil {
			return err
		}
		for _, path := range paths {
			k, err := v.keep(path)
			if err != nil {
				return fmt.Errorf("keeping %s: %w", path, err)
			}
			defer k.tree.Close()
			over[i] = append(over[i], k)
		}
	}
	for i, b := range bindings {
		err := bindWithin(v.root, b)
		for _, k := range over[i] {
			if err == nil {
				err = v.putBack(k, b)
			}
		}
		if err != nil {
			return fmt.Errorf("mounting %s: %w", b.target, err)
		}
	}
	return nil
}

// below replaces the target itself, among some paths, with its entries.
func (v view) below(target string, paths []string) ([]string, error) {
	if !slices.Contains(paths, target) {
		return paths, nil
	}
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == target })
	entries, err := os.ReadDir(v.path(target))
	for _, entry := range entries {
		paths = append(paths, filepath.Join(target, entry.Name()))
	}
	return paths, err
}

// keep takes a link as a link.
func (v view) keep(path string) (kept, error) {
	const flags = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_RECURSIVE | unix.AT_SYMLINK_NOFOLLOW
	inside := filepath.Join(v.path(filepath.Dir(path)), filepath.Base(path))
	info, err := os.Lstat(inside)
	if err != nil {
		return kept{}, err
	}
	tree, err := unix.OpenTree(unix.AT_FDCWD, inside, flags)
	if err != nil {
		return kept{}, err
	}
	return kept{path, os.NewFile(uintptr(tree), path), info.IsDir()}, nil
}

func (v view) putBack(k kept, over binding) error {
	// The mount point is made in the source, since the binding may be read-only.
	point, err := securejoin.SecureJoin(over.source, over.subpath+"/"+strings.TrimPrefix(k.path, over.target))
	if err == nil {
		err = makeMountPoint(point, k.isDir)
	}
	if err != nil {
		return err
	}
	return unix.MoveMount(int(k.tree.Fd()), "", unix.AT_FDCWD, v.path(k.path), unix.MOVE_MOUNT_F_EMPTY_PATH)
}
