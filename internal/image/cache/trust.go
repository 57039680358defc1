package cache

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/thesis/thesis/pkg/schema"
)

// trust is what one Cache has found to be sound.
type trust struct {
	mu sync.Mutex
	// sound has, by item, the layers whose trees had their fingerprints. Each is shared and watched until Close.
	sound map[string]copyOfLayer
	watch watch
	// changed is the answer of Unchanged, once that is an error.
	changed error
}

// copyOfLayer is a layer's folder. Each has a name that no other ever had, so one that is made again never takes the
// place of one that a run has mounted.
type copyOfLayer struct {
	item string
	layerAbout
	// inode is that of its root.
	inode uint64
}

// survey asks for the fingerprints of some trees.
type survey struct {
	Trees []surveyed
	// Watches is how many folders it may add to the job's watch.
	Watches int
}

type surveyed struct {
	Root        string
	ChangeTimes bool
}

// copies lists the folders of some layers, whether sound or not.
func (c *Cache) copies(names ...string) ([]string, error) {
	items, err := c.items(layersDir)
	return slices.DeleteFunc(items, func(item string) bool { return !slices.Contains(names, layerName(item)) }), err
}

func layerName(item string) string { return strings.TrimSuffix(item, filepath.Ext(item)) }

// find returns a sound copy of each of these layers that has one, by name. It walks a tree only the first time.
func (c *Cache) find(ctx context.Context, names ...string) (map[string]copyOfLayer, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	items, err := c.copies(names...)
	if err != nil {
		return nil, err
	}
	found, unchecked := map[string]copyOfLayer{}, []copyOfLayer{}
	for _, item := range items {
		if err := c.used.share(ctx, item); err != nil {
			return nil, err
		}
		_, checked := c.sound[item]
		switch about, ok := c.readLayer(item); {
		case ok && checked:
			found[layerName(item)] = c.sound[item]
		case ok:
			unchecked = append(unchecked, copyOfLayer{item, about, inodeOf(c.path(item, rootName))})
		case !checked:
			c.used.release(item)
		}
	}
	if len(unchecked) == 0 {
		return found, nil
	}
	c.watch.start(c.dir)
	fingerprints, err := c.survey(ctx, unchecked)
	if err != nil {
		return nil, err
	}
	for i, l := range unchecked {
		if fingerprints[i] == l.Fingerprint {
			found[layerName(l.item)], c.sound[l.item] = l, l
		} else {
			c.condemn(l.item)
			c.used.release(l.item)
		}
	}
	return found, nil
}

// survey returns the layers' present fingerprints, and adds their folders to the watch if there is one.
func (c *Cache) survey(ctx context.Context, layers []copyOfLayer) ([]string, error) {
	s := survey{Watches: c.watch.left}
	for _, l := range layers {
		s.Trees = append(s.Trees, surveyed{c.path(l.item, rootName), l.ChangeTimes})
	}
	if s.Watches == 0 {
		c.watch.stop()
	}
	a, err := c.run(ctx, job{Survey: &s, watch: c.watch.file})
	if c.watch.left = a.Watches; err != nil || a.Watches < 0 {
		c.watch.stop()
	}
	return a.Fingerprints, err
}

// condemn marks a layer as damaged, and leaves its tree to any run that has it.
func (c *Cache) condemn(item string) {
	_ = os.Remove(c.path(item, aboutName)) // Or else the next run finds the damage too.
}

// removeDamaged removes the damaged copies of a layer that nothing is using, as far as it can.
func (c *Cache) removeDamaged(holder *locks, name string) {
	items, _ := c.copies(name)
	for _, item := range items {
		if free, _ := holder.tryTake(item); free {
			if _, ok := c.readLayer(item); !ok {
				_ = c.remove(c.path(item))
			}
			holder.release(item)
		}
	}
}

// Unchanged returns an error unless the files of every image that it has returned are still as they were unpacked.
// It walks them only if the kernel has told of a change, or could not.
func (c *Cache) Unchanged() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	layers := slices.Collect(maps.Values(c.sound))
	moved := func(l copyOfLayer) bool { return inodeOf(c.path(l.item, rootName)) != l.inode }
	if c.changed != nil || len(layers) == 0 || c.watch.isQuiet() && !slices.ContainsFunc(layers, moved) {
		return c.changed
	}
	c.watch.stop()
	fingerprints, err := c.survey(context.Background(), layers)
	same := func(l copyOfLayer, now string) bool { return l.Fingerprint == now }
	if err != nil {
		c.changed = schema.ImageChanged.Reason("the images' files in %s could not be checked for changes: %v", c.dir, err)
	} else if !slices.EqualFunc(layers, fingerprints, same) {
		c.changed = schema.ImageChanged.Reason(
			"an image's files in %s changed during the run, so the verdict cannot say what was tested", c.dir)
	}
	return c.changed
}
