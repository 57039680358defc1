package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/thesis/thesis/pkg/schema"
)

// Pruned says what Prune did, or would do.
type Pruned struct {
	Removed []Listed `json:"removed"`
	// Kept are in use, or were used too recently.
	Kept []Listed `json:"kept"`
	// Freed is in bytes of disk. It includes what interrupted commands had left.
	Freed int64 `json:"freed"`
}

// Prune removes the images that nothing is using and that have been unused for a time, which may be 0, and then all
// that no remaining image needs. One thing that cannot be removed stops no other.
func (c *Cache) Prune(ctx context.Context, unusedFor time.Duration, dryRun bool) (Pruned, error) {
	result := Pruned{Removed: []Listed{}, Kept: []Listed{}}
	holder, err := openLocks(c.dir)
	if err != nil {
		return result, c.explain(err)
	}
	defer holder.Close()
	// Two at once would each take the other for a run.
	if err := holder.take(ctx, "pruning"); err != nil {
		return result, c.explain(err)
	}
	listed, err := c.List()
	if err != nil {
		return result, err
	}
	items, err := c.takeUnneeded(holder, unusedFor)
	if err != nil {
		return result, c.explain(err)
	}
	for _, l := range listed {
		if slices.Contains(items, l.item) {
			result.Removed = append(result.Removed, l)
		} else {
			result.Kept = append(result.Kept, l)
		}
	}
	if !dryRun {
		if items, err = c.discard(holder, items); err != nil {
			return result, c.explain(err)
		}
	}
	var problems error
	for _, item := range items {
		if ctx.Err() != nil {
			return result, context.Cause(ctx)
		}
		size := c.measure(ctx, c.path(item))
		if !dryRun {
			if err := c.remove(c.path(item)); err != nil {
				problems, size = errors.Join(problems, c.unremoved(item, err)), size-c.measure(ctx, c.path(item))
			}
		}
		result.Freed += size
	}
	return result, problems
}

// takeUnneeded returns the items that are to go, each of which holder has taken.
func (c *Cache) takeUnneeded(holder *locks, unusedFor time.Duration) (taken []string, err error) {
	take := func(dir string, unneeded func(item string) bool) {
		items, listing := c.items(dir)
		err = errors.Join(err, listing)
		for _, item := range items {
			free, locking := holder.tryTake(item)
			if err = errors.Join(err, locking); free && unneeded(item) {
				taken = append(taken, item)
			} else if free {
				holder.release(item)
			}
		}
	}
	take(imagesDir, func(item string) bool {
		stat, err := os.Stat(c.path(item))
		return err == nil && (unusedFor == 0 || time.Since(stat.ModTime()) >= unusedFor)
	})
	images, listing := c.items(imagesDir)
	needed := map[string]bool{}
	for _, item := range images {
		if _, image, ok := c.readImage(idOf(item)); ok && !slices.Contains(taken, item) {
			for _, part := range slices.Concat([]string{item}, c.layerNames(image), blobItems(image)) {
				needed[stem(part)] = true
			}
		}
	}
	take(layersDir, func(item string) bool {
		_, mayBeSound := c.readLayer(item)
		return !mayBeSound || !needed[stem(item)]
	})
	for _, dir := range []string{blobsDir, workDir} {
		take(dir, func(item string) bool { return !needed[stem(item)] })
	}
	take(namesDir, func(item string) bool {
		var file nameFile
		// A copy that was outdated must stay so.
		return !c.load(item, &file) || !needed[imageItem(file.Record.ID)] && len(file.Record.Outdates) == 0
	})
	return taken, errors.Join(err, listing)
}

// discard moves items to workDir, where nothing trusts them, and returns their new names, which holder has taken.
func (c *Cache) discard(holder *locks, items []string) (moved []string, err error) {
	for _, item := range items {
		to := filepath.Join(workDir, rand.Text())
		if _, err := holder.tryTake(to); err != nil {
			return nil, err
		}
		// Its holder may have removed it before it was taken.
		if err := os.Rename(c.path(item), c.path(to)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		holder.release(item)
		moved = append(moved, to)
	}
	// Or a power cut could bring back the name of a layer that has lost some files.
	layers, err := os.Open(c.path(layersDir))
	if err != nil {
		return nil, err
	}
	defer layers.Close()
	return moved, layers.Sync()
}

func (c *Cache) unremoved(item string, cause error) error {
	why := schema.HostError.Reason("%s could not be removed: %v", c.path(item), cause)
	if errors.Is(cause, fs.ErrPermission) {
		return why.Try("its files belong to ids that you no longer have: restore your ranges in /etc/subuid and " +
			"/etc/subgid, or remove it as root")
	}
	return why
}
