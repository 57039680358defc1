package disk

import (
	"bytes"
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

type wound struct {
	Corruption
	file *inode
	user *user
	cut  bool
	// healthy and size are the damaged bytes and the file's size, as they were.
	healthy []byte
	size    int64
	// covered says that the damaged part has been written since.
	covered bool
}

// damage implements Disk.Damage. It returns nil if there is no file to damage.
func (s *store) damage(how Damage) *wound {
	n := s.toDamage(how)
	if n == nil {
		return nil
	}
	end := n.dataEnd()
	w := &wound{file: n, user: s.users[how.User], cut: how.Truncate, size: n.size}
	w.ID, w.Path, w.Bytes = len(s.wounds)+1, strings.Join(n.home.path(), "/"), min(how.Bytes, end)
	w.Offset = end - w.Bytes
	draw := newDraw(how.Seed)
	if !how.Truncate {
		w.Offset = min(w.Offset, n.drawData(draw))
	}
	w.healthy = n.read(make([]byte, w.Bytes), w.Offset)
	if how.Truncate {
		n.truncate(w.Offset)
	} else {
		flipped := bytes.Clone(w.healthy)
		for i := range flipped {
			flipped[i] ^= 1 << draw.IntN(8)
		}
		n.write(flipped, w.Offset)
	}
	s.sync(n)
	s.wounds, n.wounds = append(s.wounds, w), append(n.wounds, w)
	return w
}

func (s *store) toDamage(how Damage) (last *inode) {
	s.root.walk(func(n *inode) {
		if n.writer == s.users[how.User] && how.Files.matches(n.home.path()) &&
			(last == nil || cmp.Or(cmp.Compare(n.synced, last.synced), cmp.Compare(n.written, last.written)) > 0) &&
			n.dataEnd() > 0 {
			last = n
		}
	})
	return last
}

// drawData draws the offset of a byte that is not zero, of which there must be one.
func (c *content) drawData(draw *rand.Rand) int64 {
	indexes := slices.DeleteFunc(slices.Sorted(maps.Keys(c.pages)), func(index int64) bool {
		return len(bytes.TrimRight(c.pages[index], "\x00")) == 0
	})
	for {
		index, at := indexes[draw.IntN(len(indexes))], draw.Int64N(pageSize)
		if c.pages[index][at] != 0 {
			return index*pageSize + at
		}
	}
}

// within reports whether a range of the file includes a part of the damage.
func (w *wound) within(from, to int64) bool {
	return to > w.Offset && (w.cut || from < w.Offset+w.Bytes)
}

// noteOpen is told of each opening that can read.
func (n *inode) noteOpen(by *user) {
	for _, w := range n.wounds {
		w.Met = w.Met || by == w.user && w.cut && !w.covered && n.size <= w.Offset
	}
}

func (n *inode) noteRead(by *user, from, to int64) {
	for _, w := range n.wounds {
		w.Met = w.Met || by == w.user && w.within(from, to) && !w.covered &&
			!bytes.Equal(w.healthy, n.read(make([]byte, w.Bytes), w.Offset))
	}
}

func (n *inode) noteWrite(from, to int64) {
	for _, w := range n.wounds {
		w.covered = w.covered || w.within(from, to)
	}
}

// mend implements Disk.Mend.
func (w *wound) mend() {
	if w.covered {
		return
	}
	w.file.write(w.healthy, w.Offset)
	if w.cut {
		w.file.truncate(w.size)
	}
	w.file.sync()
	w.covered = true
}
