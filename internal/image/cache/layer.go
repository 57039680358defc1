package cache

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"encoding/json"
	"os"
	"path/filepath"
)

// What a layer's folder holds.
const (
	// rootName is the overlay's lower folder.
	rootName = "root"
	// entriesName lists the archive's entries, so that a layer can be put on this one without reading that again.
	entriesName = "entries"
	aboutName   = "about.json"
)

type layerAbout struct {
	// Size is the sum of its files' sizes.
	Size int64
	// Empty: it changes nothing. Flat: it holds the lower layers' files too.
	Empty, Flat bool
}

// readLayer reports whether the cache has a layer.
func (c *Cache) readLayer(item string) (about layerAbout, ok bool) {
	root, err := os.Lstat(c.path(item, rootName))
	ok = err == nil && root.IsDir() && c.load(filepath.Join(item, aboutName), &about)
	return about, ok
}

func (c *Cache) readEntries(item string) (entries []entry, ok bool) {
	if _, ok := c.readLayer(item); !ok {
		return nil, false
	}
	file, err := os.Open(c.path(item, entriesName))
	if err != nil {
		return nil, false
	}
	defer file.Close()
	err = gob.NewDecoder(bufio.NewReader(file)).Decode(&entries)
	return entries, err == nil
}

func describeLayer(dir string, about layerAbout, entries []entry) error {
	for _, e := range entries {
		about.Size += e.Size
	}
	var list bytes.Buffer
	if err := gob.NewEncoder(&list).Encode(entries); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, entriesName), list.Bytes(), 0o600); err != nil {
		return err
	}
	text, err := json.Marshal(about)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, aboutName), text, 0o600)
}
