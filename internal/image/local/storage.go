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
	"github.com/thesis/thesis/pkg/schema"
)

// stored looks in the storage that Podman and Buildah share. It finds one copy at most.
func (s *Sources) stored(ctx context.Context, name, platform string) ([]Copy, error) {
	command, installed := engine.FindCommand()
	if !installed {
		return nil, nil
	}
	listings := listed(storageFolders(), engine.StoredNames(name))
	if listings == nil && !isScript(command.Path) {
		return nil, nil
	}
	held, found, err := command.Find(ctx, name)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil && listings != nil:
		return nil, schema.ImageUnavailable.Reason("%s's storage has an image of that name, but: %v", command.Name, err).
			Try("mend %s, take it off PATH, or name the image by its digest", command.Name)
	case err != nil:
		s.Note(err.Error() + "; going on without its images")
	}
	if !found || !platforms.Serves(held.Platform, platform) {
		return nil, nil
	}
	as := cache.Name{Text: name + " (" + command.Name + ")", Platform: platform}
	return []Copy{{withAllDigests(held, listings), "the storage of Podman and Buildah", as, command}}, nil
}

func (s *Sources) fromStorage(ctx context.Context, held Copy) (_ cache.Image, err error) {
	unpacked, found := s.cached(ctx, held.Image, held.as)
	if !found {
		err = s.readFromCommand(ctx, held.command, held.ID, held.as, func(saved *archive.Image) (err error) {
			unpacked, err = s.add(ctx, saved)
			return err
		})
	}
	if err == nil {
		s.remember(held.as, unpacked, held.ID)
	}
	return unpacked, err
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

// listing is an image in a storage's own list.
type listing struct {
	ID    string
	Names []string
	Parts []string `json:"big-data-names"`
}

// listed returns what the storages' own lists have under some names. Reading those spares each run the start of a
// command, which is slow and would make a storage where there is none.
func listed(folders, names []string) (found []listing) {
	for _, folder := range folders {
		drivers, _ := os.ReadDir(folder)
		for _, driver := range drivers {
			var images []listing
			text, err := os.ReadFile(filepath.Join(folder, driver.Name(), "images.json"))
			if err != nil || json.Unmarshal(text, &images) != nil {
				continue
			}
			for _, image := range images {
				if slices.ContainsFunc(image.Names, func(has string) bool { return slices.Contains(names, has) }) {
					found = append(found, image)
				}
			}
		}
	}
	return found
}

// withAllDigests completes an image's RepoDigests. A command tells only of its last manifest, which a build may have
// put in the place of the one that was pulled.
func withAllDigests(held engine.Image, listings []listing) engine.Image {
	repository, _, _ := strings.Cut(held.RepoDigests[0], "@")
	for _, image := range listings {
		for _, part := range image.Parts {
			digest, isManifest := strings.CutPrefix(part, "manifest-")
			name := repository + "@" + digest
			if isManifest && "sha256:"+image.ID == held.ID && !slices.Contains(held.RepoDigests, name) {
				held.RepoDigests = append(held.RepoDigests, name)
			}
		}
	}
	return held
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
