package server

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/fault/disk"
)

// Mappable lists the files that a sync keeps, and that could be written through a mapping. A mapping keeps its file open.
func (c *control) Mappable(s disk.Syncing, paths *[]string) error {
	c.fs.Lock()
	defer c.fs.Unlock()
	volumes := c.fs.folders(s.Volumes)
	for _, h := range c.fs.handles {
		if h.mappable && h.file.links > 0 && (h.user == c.fs.users[s.User] || h.file.isWithin(volumes)) {
			*paths = append(*paths, h.file.home.onDisk())
		}
	}
	slices.Sort(*paths)
	*paths = slices.Compact(*paths)
	return nil
}

func (c *control) Sync(s disk.Syncing, _ *bool) error {
	c.fs.Lock()
	defer c.fs.Unlock()
	u := c.fs.users[s.User]
	if u != nil && u.cut != nil && s.Thread != 0 {
		r := request{user: u, op: disk.Sync, dying: func() bool { return killed(uint32(s.Thread)) }}
		if c.fs.awaitCut(r, cmp.Or(c.fs.toTear(u), c.fs.root)) != 0 {
			// The power failed during the call, and nobody is left to hear its answer.
			return nil
		}
	}
	c.fs.clock++
	if u != nil {
		c.fs.syncAll(c.fs.root, func(n *inode) bool { return n.writer == u })
		u.journal = nil
		u.commitAt(time.Now())
	}
	volumes := c.fs.folders(s.Volumes)
	for _, volume := range volumes {
		c.fs.syncAll(volume, func(*inode) bool { return true })
	}
	c.fs.commitOthers(u, func() *need {
		w := newNeed()
		w.trees = volumes
		return w
	})
	return nil
}

// syncAll syncs some of the files under a folder. It is called often, so it does not sort as walk does.
func (s *store) syncAll(n *inode, chosen func(*inode) bool) {
	if chosen(n) && n.dirty() {
		n.synced = s.clock
		n.sync()
	}
	for _, below := range n.entries {
		s.syncAll(below, chosen)
	}
}

// folders finds those of some paths that exist.
func (s *store) folders(paths []string) (found []*inode) {
	for _, path := range paths {
		n := s.root
		for name := range strings.SplitSeq(path, "/") {
			if n != nil {
				n = n.entries[name]
			}
		}
		if n != nil {
			found = append(found, n)
		}
	}
	return found
}
