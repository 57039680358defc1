package cache

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/thesis/thesis/internal/image/platform"
)

// Listed describes an image in the cache.
type Listed struct {
	// ID is the digest of its configuration.
	ID string `json:"id"`
	// Digest is that of its manifest, if it came from a registry.
	Digest string `json:"digest,omitempty"`
	// Names are the tags, archives and builds that last stood for it.
	Names []string `json:"names"`
	// Pulled has each NAME@DIGEST by which a registry gives it.
	Pulled   []string `json:"pulled"`
	Platform string   `json:"platform"`
	// Size is the sum of its layers' files, in bytes. Images may share layers.
	Size     int64     `json:"size"`
	LastUsed time.Time `json:"last_used"`
	// InUse says that a command holds it now.
	InUse bool `json:"in_use"`

	item string
}

// List returns the images, the one that was used last first.
func (c *Cache) List() ([]Listed, error) {
	items, err := c.items(imagesDir)
	if err != nil {
		return nil, c.explain(err)
	}
	layers, err := c.items(layersDir)
	if err != nil {
		return nil, c.explain(err)
	}
	sizes := map[string]int64{}
	for _, item := range layers {
		if about, ok := c.readLayer(item); ok {
			sizes[stem(item)] = about.Size
		}
	}
	names, listed := c.namesByImage(), []Listed{}
	for _, item := range items {
		_, image, ok := c.readImage(idOf(item))
		stat, err := os.Stat(c.path(item))
		if !ok || err != nil {
			continue
		}
		l := Listed{
			ID: image.ID.String(), Names: []string{}, Pulled: []string{},
			Platform: platform.Text(image.Config.Platform),
			LastUsed: stat.ModTime().UTC().Truncate(time.Second), InUse: c.used.isHeldElsewhere(item), item: item,
		}
		for _, name := range names[image.ID] {
			l.addName(name)
		}
		for _, layer := range c.layerNames(image) {
			l.Size += sizes[stem(layer)]
		}
		listed = append(listed, l)
	}
	slices.SortFunc(listed, func(a, b Listed) int {
		return cmp.Or(b.LastUsed.Compare(a.LastUsed), slices.Compare(a.Names, b.Names), cmp.Compare(a.ID, b.ID))
	})
	return listed, nil
}

func (l *Listed) addName(file nameFile) {
	_, digest, _ := strings.Cut(file.Record.Pulled, "@")
	l.Digest = cmp.Or(l.Digest, digest)
	list := &l.Names
	if file.Record.Pulled != "" && strings.Contains(file.Name.Text, "@") {
		list = &l.Pulled
	}
	if i, found := slices.BinarySearch(*list, file.Name.Text); !found {
		*list = slices.Insert(*list, i, file.Name.Text)
	}
}

func (c *Cache) namesByImage() map[v1.Hash][]nameFile {
	names := map[v1.Hash][]nameFile{}
	items, _ := c.items(namesDir) // An image without its names is still listed.
	for _, item := range items {
		if file := (nameFile{}); c.load(item, &file) {
			names[file.Record.ID] = append(names[file.Record.ID], file)
		}
	}
	return names
}

func idOf(item string) v1.Hash { return v1.Hash{Algorithm: "sha256", Hex: filepath.Base(item)} }

// stem gives one name to all copies of a layer, and one to a blob and its proofs. It leaves any other item as it is.
func stem(item string) string {
	name, _, _ := strings.Cut(item, "-")
	return name
}
