package cache

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/go-digest"
)

// proofItem names an empty file, which says that a source's bytes were once read and gave a diff_id. Without it, only
// the image's own word joins the two. It is empty for a layer that is not compressed, whose digest is its diff_id.
func proofItem(source v1.Layer, diff digest.Digest) (string, error) {
	packed, err := source.Digest()
	size, sizing := source.Size()
	if err = cmp.Or(err, sizing); err != nil || packed.String() == diff.String() {
		return "", err
	}
	return filepath.Join(blobsDir, diff.Encoded()+"-"+digest.FromString(fmt.Sprint(packed, " ", size)).Encoded()), nil
}

// isProven reports whether what the cache has under a diff_id may stand for a source.
func (c *Cache) isProven(source v1.Layer, diff digest.Digest) bool {
	item, err := proofItem(source, diff)
	return err == nil && (item == "" || inodeOf(c.path(item)) != 0)
}

func (c *Cache) areProven(sources []v1.Layer, image Image) bool {
	for i, source := range sources {
		if !c.isProven(source, image.Config.RootFS.DiffIDs[i]) {
			return false
		}
	}
	return true
}

// prove records that a source was read, and gave a diff_id.
func (c *Cache) prove(source v1.Layer, diff digest.Digest) error {
	item, err := proofItem(source, diff)
	if item == "" {
		return err
	}
	return os.WriteFile(c.path(item), nil, 0o600)
}
