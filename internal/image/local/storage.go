package local

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/image/archive"
	"github.com/thesis/thesis/internal/image/cache"
	platforms "github.com/thesis/thesis/internal/image/platform"
)

// stored takes an image from the storage that Podman and Buildah share.
func (s *Sources) stored(ctx context.Context, name, platform string) (_ cache.Image, found bool, err error) {
	command, installed := engine.FindCommand()
	if !installed || !isScript(command.Path) && !listed(storageFolders(), engine.StoredNames(name)) {
		return cache.Image{}, false, nil
	}
	held, found, err := command.Find(ctx, name)
	if err != nil && ctx.Err() == nil {
		s.Note(err.Error() + "; going on without its images")
	}
	if !found || !platforms.Serves(held.Platform, platform) {
		return cache.Image{}, false, context.Cause(ctx)
	}
	as := cache.Name{Text: name + " (" + command.Name + ")", Platform: platform}
	unpacked, found := s.cached(ctx, held, as)
	if !found {
		err = s.readFromCommand(ctx, command, held.ID, as, func(saved *archive.Image) (err error) {
			unpacked, err = s.add(ctx, saved)
			return err
		})
	}
	if err == nil {
		s.remember(as, unpacked, held.ID)
	}
	return unpacked, err == nil, err
}

func (s *Sources) readFromCommand(
	ctx context.Context, command engine.Command, id string, as cache.Name, read func(*archive.Image) error,
) error {
	s.Note("copying " + as.Text + " into the cache")
	dir, err := archive.ScratchFolder()
	if err != nil {
		return unavailable(ctx, err)
	}
	defer os.RemoveAll(dir)
	if err := command.Save(ctx, id, dir); err != nil {
		return unavailable(ctx, err)
	}
	saved, err := archive.Open(ctx, dir, archive.Want{Platform: as.Platform})
	if err != nil {
		return unavailable(ctx, err)
	}
	defer saved.Close()
	return read(saved)
}

// isScript reports whether a command is a wrapper, which may choose any storage.
func isScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 2))
	return string(head) == "#!"
}

// listed reports whether a storage's own list has one of some names. Reading that spares each run the start of a
// command, which is slow and would make a storage where there is none.
func listed(folders, names []string) bool {
	for _, folder := range folders {
		drivers, _ := os.ReadDir(folder)
		for _, driver := range drivers {
			var images []struct{ Names []string }
			text, err := os.ReadFile(filepath.Join(folder, driver.Name(), "images.json"))
			if err != nil || json.Unmarshal(text, &images) != nil {
				continue
			}
			for _, image := range images {
				if slices.ContainsFunc(image.Names, func(has string) bool { return slices.Contains(names, has) }) {
					return true
				}
			}
		}
	}
	return false
}

// storageSetting matches a line of storage.conf that names a folder of images, alone or as an item of a list.
var storageSetting = regexp.MustCompile(
	`(?m)^\s*(?:(?:graphroot|rootless_storage_path|additionalimagestores)\s*=[\s\[]*)?["']([/$][^"']*)["']`)

// storageFolders lists where the command may keep images.
func storageFolders() (folders []string) {
	home, _ := os.UserHomeDir()
	chosen := os.Getenv("CONTAINERS_STORAGE_CONF")
	files := []string{chosen}
	if chosen == "" {
		files = []string{
			filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home+"/.config"), "containers/storage.conf"),
			"/etc/containers/storage.conf", "/usr/share/containers/storage.conf",
		}
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil && chosen != "" {
			return nil
		}
		for _, match := range storageSetting.FindAllStringSubmatch(string(text), -1) {
			folders = append(folders, os.ExpandEnv(strings.ReplaceAll(match[1], "$UID", strconv.Itoa(os.Geteuid()))))
		}
	}
	if os.Geteuid() == 0 && (chosen == "" || folders == nil) {
		folders = append(folders, "/var/lib/containers/storage")
	}
	return append(folders, filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), home+"/.local/share"), "containers/storage"))
}
