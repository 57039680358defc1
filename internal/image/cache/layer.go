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
	// Fingerprint is that of its root as it was made. ChangeTimes says that those count in it.
	Fingerprint string
	ChangeTimes bool
	// Inode is that of its list of entries. A copy of the cache has another, and may have lost attributes.
	Inode uint64
}

// readLayer reports whether a layer may be sound. Only find can tell that it is.
func (c *Cache) readLayer(item string) (about layerAbout, ok bool) {
	root, err := os.Lstat(c.path(item, rootName))
	ok = err == nil && root.IsDir() && c.load(filepath.Join(item, aboutName), &about) && about.Fingerprint != "" &&
		about.Inode == inodeOf(c.path(item, entriesName))
	return about, ok
}

func (c *Cache) readEntries(item string) (entries []entry, ok bool) {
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
	about.Inode = inodeOf(filepath.Join(dir, entriesName))
	text, err := json.Marshal(about)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, aboutName), text, 0o600)
}
