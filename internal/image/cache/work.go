package cache

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
)

// newWork returns an empty folder that nothing else removes before done does.
func (c *Cache) newWork() (dir string, done func(), err error) {
	item := filepath.Join(workDir, rand.Text())
	if err := c.used.share(context.Background(), item); err != nil {
		return "", nil, err
	}
	if err := os.Mkdir(c.path(item), 0o700); err != nil {
		c.used.release(item)
		return "", nil, err
	}
	return c.path(item), func() {
		_ = c.remove(c.path(item)) // What stays is a leftover, which prune reports.
		c.used.release(item)
	}, nil
}

// reclaim removes what killed processes left half-made, as far as it can.
func (c *Cache) reclaim(holder *locks) {
	items, _ := c.items(workDir)
	for _, item := range items {
		if free, _ := holder.tryTake(item); free {
			_ = c.remove(c.path(item))
			holder.release(item)
		}
	}
}
