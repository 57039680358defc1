package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
)

func (b *Backend) volume(name string) string { return filepath.Join(b.disk, "volumes", name) }

// makeVolumes makes each as it starts. Of several images that could fill one, the first is the one whose container
// Compose would make first.
func (b *Backend) makeVolumes() error {
	for _, v := range b.sys.Volumes {
		if err := b.makeVolume(v); err != nil {
			return fmt.Errorf("making volume %s: %w", v.Name, err)
		}
	}
	for _, svc := range dependenciesFirst(b.sys.Services) {
		if !svc.FromImage() {
			continue
		}
		if _, err := b.rootOf(svc); err != nil {
			return fmt.Errorf("%s: %w", svc.Name, err)
		}
	}
	if hasOwners() {
		return nil
	}
	return b.closeFolders()
}

func (b *Backend) makeVolume(v system.Volume) error {
	mounts := func(m system.Mount) bool { return m.Kind == system.MountVolume && m.Source == v.Name }
	if hasOwners() && slices.ContainsFunc(b.sys.Services, func(svc system.Service) bool {
		return svc.FromImage() && slices.ContainsFunc(svc.Mounts, mounts)
	}) {
		return makeOwnedVolume(b.volume(v.Name), v)
	}
	return backend.MakeVolume(b.volume(v.Name), v, seesOwners(b.sys, v.Name))
}

// dependenciesFirst puts each service after those that it depends on, and otherwise keeps their order.
func dependenciesFirst(services []system.Service) (ordered []system.Service) {
	seen := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		i := slices.IndexFunc(services, func(svc system.Service) bool { return svc.Name == name })
		if i < 0 || seen[name] {
			return
		}
		seen[name] = true
		for _, dep := range services[i].DependsOn {
			add(dep.Service)
		}
		ordered = append(ordered, services[i])
	}
	for _, svc := range services {
		add(svc.Name)
	}
	return ordered
}

// fillVolumes copies into each of a service's volumes that is empty what its image has in that place.
func (b *Backend) fillVolumes(svc system.Service, image string) error {
	for _, m := range svc.Mounts {
		seeded := func(v system.Volume) bool { return v.Name == m.Source && (v.Seed != "" || v.File != nil) }
		if m.Kind != system.MountVolume || m.NoCopy || m.Subpath != "" || slices.ContainsFunc(b.sys.Volumes, seeded) {
			continue
		}
		volume := b.volume(m.Source)
		if entries, err := os.ReadDir(volume); err != nil || len(entries) > 0 {
			continue
		}
		err := within(image, m.Target, func(root *os.Root, dir string) error {
			if info, err := root.Lstat(dir); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
				return nil
			}
			return backend.CopyTree(filepath.Join(image, dir), volume)
		})
		if err != nil {
			return fmt.Errorf("copying the image's %s into its volume: %w", m.Target, err)
		}
	}
	return nil
}

func permissions(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Mode & 0o7777 }
