package corpus

import (
	"path/filepath"

	"github.com/thesis/thesis/pkg/schema"
)

// CheckRoom refuses if the disk that holds the runs has less than least free.
// It writes nothing.
func (c *Corpus) CheckRoom(least Size) error {
	dir := c.dir
	for !exists(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	free, err := freeSpace(dir)
	if err != nil {
		return failed("measuring the free space of "+dir, err)
	}
	if free < least {
		return schema.HostDiskFull.Reason("the disk of %s has %s free, and a run needs %s to start", c.dir, free, least).
			Try("run `thesis prune` and `thesis sweep`, or lower limits.min_free_disk in thesis.yaml")
	}
	return nil
}
