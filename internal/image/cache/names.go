package cache

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/go-digest"
)

// Name is a way in which an image was asked for.
type Name struct {
	// Text is an image's full name, or says which archive or build it came from.
	Text string
	// Platform is the one that was asked for, and is never empty.
	Platform string
}

// Record is what a Name stood for.
type Record struct {
	ID v1.Hash
	// Pulled is NAME@DIGEST, for an image from a registry.
	Pulled string
	// Stamp is for the source's own use: it tells whether an archive, say, has changed since.
	Stamp string
	// Outdates marks, by their place, the copies that the host had under the name when the registry was asked.
	Outdates map[string]string `json:",omitempty"`
}

type nameFile struct {
	Name   Name
	Record Record
}

// Remember records what a name now stands for.
func (c *Cache) Remember(name Name, record Record) error {
	if old, found := c.Recall(name); found && reflect.DeepEqual(old, record) {
		return nil
	}
	if err := c.used.share(context.Background(), nameItem(name)); err != nil {
		return c.explain(err)
	}
	return c.explain(c.save(nameItem(name), nameFile{name, record}))
}

// Recall returns what a name last stood for. The image may have been pruned since.
func (c *Cache) Recall(name Name) (_ Record, found bool) {
	var file nameFile
	if !c.load(nameItem(name), &file) {
		return Record{}, false
	}
	return file.Record, true
}

// HasLost reports whether a name has a record that cannot be read.
func (c *Cache) HasLost(name Name) bool {
	_, err := os.Lstat(c.path(nameItem(name)))
	_, found := c.Recall(name)
	return err == nil && !found
}

func nameItem(name Name) string {
	return filepath.Join(namesDir, digest.FromString(fmt.Sprintf("%q %q", name.Text, name.Platform)).Encoded())
}
