package embedded

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// showHost returns what a service from an image is given for a path of the host. It makes that once a world.
func (b *Backend) showHost(source string) (string, error) {
	show, _ := b.shown.LoadOrStore(source, sync.OnceValues(func() (string, error) {
		real, err := filepath.EvalSymlinks(source)
		if err != nil {
			return "", err
		}
		shown := filepath.Join(b.dir, "shown", schema.Sum([]byte(source)).Short())
		if needsOwners(real) {
			return shown, makeOwnedVolume(shown, system.Volume{Seed: real})
		}
		state, storage := placeIn(real, filepath.Join(b.sys.Dir, backend.StateDir)), placeIn(real, b.dir)
		if state == "" && storage == "" {
			return real, nil
		}
		return shown, bindWithout(real, shown, storage, state)
	}))
	return show.(func() (string, error))()
}

// needsOwners reports whether a path of the host is to be copied. Under Docker, a service that runs with the runner's
// id may read the runner's private files. With a range of ids it would find them root's.
func needsOwners(source string) bool {
	private := false
	return hasOwners() && runner() != (system.Owner{}) && isCopyable(source, func(info fs.FileInfo) {
		own, others := info.Mode()>>6&0o5, info.Mode()&0o5
		private = private || info.Sys().(*syscall.Stat_t).Uid == 0 && own&^others != 0
	}) && private
}

// placeIn returns the rest of a path that exists and is in dir, from its "/" on, or else "".
func placeIn(dir, path string) string {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || !system.Within(path, dir) {
		return ""
	}
	return filepath.Join("/", strings.TrimPrefix(path, dir))
}

// bindWithout shows source at dir, but for the places in it of the world's storage and of the project's lock and
// evidence. With the storage, each start would copy the mounts of all the starts before it.
func bindWithout(source, dir, storage, state string) error {
	if err := errors.Join(os.MkdirAll(dir, 0o755), bindMount(source, dir, true)); err != nil {
		return err
	}
	if storage != "" {
		if err := unix.Unmount(dir+storage, unix.MNT_DETACH); err != nil {
			return err
		}
	}
	if state == "" {
		return nil
	}
	return unix.Mount("tmpfs", dir+state, "tmpfs", unix.MS_RDONLY, "mode=755")
}
