package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/system"
)

// binding shows the agent's path source, or what is at subpath in it, at target.
type binding struct {
	source, subpath, target string
	readOnly                bool
}

// open opens what is shown. A subpath that is missing becomes a folder.
func (b binding) open() (*os.File, error) {
	if b.subpath == "" {
		return os.OpenFile(b.source, unix.O_PATH, 0)
	}
	return openWithin(b.source, b.subpath, true)
}

// own is the folder for what a service has that is not on the world's disk.
func (b *Backend) own(svc system.Service) string { return filepath.Join(b.dir, "services", svc.Name) }

// binding makes the source of a service's nth mount.
func (b *Backend) binding(svc system.Service, m system.Mount, n int) (bind binding, err error) {
	bind = binding{source: m.Source, target: m.Target, readOnly: m.ReadOnly}
	switch m.Kind {
	case system.MountVolume:
		bind.source, bind.subpath = b.volume(m.Source), m.Subpath
	case system.MountTmpfs:
		bind.source = filepath.Join(b.own(svc), fmt.Sprint("tmpfs", n))
		bind.readOnly = bind.readOnly || slices.Contains(strings.Split(m.Options, ","), "ro")
		err = b.mountTmpfs(bind.source, m, svc.FromImage() && hasOwners())
	case system.MountOverlay:
		return b.overlay(m, m.Target == svc.WorkingDir)
	case system.MountHost:
		bind.readOnly = true
	}
	return bind, err
}

// mountTmpfs mounts a new one at dir. Without owners it leaves those out, since the service sees itself as the owner
// of every file.
func (b *Backend) mountTmpfs(dir string, m system.Mount, owners bool) error {
	flags, data := uintptr(unix.MS_NOSUID|unix.MS_NODEV), []string{"mode=1777"}
	for option := range strings.SplitSeq(b.storage.TmpfsOptions(m), ",") {
		switch name, _, hasValue := strings.Cut(option, "="); {
		case option == "noexec":
			flags |= unix.MS_NOEXEC
		case option == "exec":
			flags &^= unix.MS_NOEXEC
		case hasValue && (owners || name != "uid" && name != "gid"):
			data = append(data, option)
		}
	}
	err := errors.Join(renewMountPoint(dir), unix.Mount("tmpfs", dir, "tmpfs", flags, strings.Join(data, ",")))
	if err == nil && m.Sized() {
		err = b.composeSized.Watch(dir, dir)
	} else if err == nil {
		err = b.storage.Watch(dir, dir)
	}
	if err != nil {
		return fmt.Errorf("making the tmpfs at %s: %w", m.Target, err)
	}
	return nil
}

// writeEtc writes files, by name, that are shown in /etc.
func writeEtc(own string, files map[string]string, readOnly bool) (all []binding, err error) {
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(own, name), []byte(text), 0o644))
		all = append(all, binding{source: filepath.Join(own, name), target: "/etc/" + name, readOnly: readOnly})
	}
	return all, err
}

// folders makes those of the hooks.
func (b *Backend) folders(svc system.Service) (all []binding, err error) {
	folders, err := b.hooks.MakeFolders(b.dir, svc.Name)
	for target, source := range folders {
		all = append(all, binding{source: source, target: target})
	}
	return all, err
}
