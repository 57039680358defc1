package server

import (
	"slices"
	"time"
)

// A change of names becomes durable unasked, as it does when a kernel writes
// back, once it is this old or this many have followed it.
const (
	writebackAge   = 30 * time.Second
	writebackCount = 4096
)

// edit is a change of what one name stands for.
type edit struct {
	slot
	before, after *inode
}

// isOverlayWork reports whether the name stood for the folder in which an overlay prepares its changes. Each mount
// makes it anew, and nothing that has passed through it depends on that.
func (e edit) isOverlayWork() bool { return e.name == "work" && e.before.isBareFolder() }

// change is a set of edits that are kept or lost as one.
type change struct {
	edits []edit
	made  time.Time
	// ways has the folders that led to its names when it was made. Were it kept and an earlier move of one
	// of them lost, a folder could end up inside itself.
	ways []*inode
}

// journal lists a user's changes of names that are not durable, oldest first.
// No durable change and no other user's change depends on one of them.
type journal []change

// need describes the changes that something depends on.
type need struct {
	// named has the files whose names must last, and listed the folders whose entries must.
	named, listed map[*inode]bool
	slots         map[slot]bool
	// trees are folders in which all names must last, at any depth.
	trees []*inode
}

func newNeed() *need {
	return &need{named: map[*inode]bool{}, listed: map[*inode]bool{}, slots: map[slot]bool{}}
}

// reach adds the way to a file from the top folder.
func (w *need) reach(n *inode) *need {
	return w.name(n.way()...)
}

func (w *need) name(files ...*inode) *need {
	for _, n := range files {
		if n != nil {
			w.named[n] = true
		}
	}
	return w
}

// add adds what must have happened before c.
func (w *need) add(c change) *need {
	for _, e := range c.edits {
		w.slots[e.slot] = true
		w.name(e.before, e.after)
		if e.before.isDir() && !e.isOverlayWork() {
			w.listed[e.before] = true
		}
	}
	return w.name(c.ways...)
}

func (w *need) covers(e edit) bool {
	return w.slots[e.slot] || w.listed[e.dir] || w.named[e.before] || w.named[e.after] ||
		w.trees != nil && e.dir.isWithin(w.trees)
}

// commit makes durable the changes that w covers, and those that they need. It returns when the last was made.
func (j *journal) commit(w *need) (last time.Time) {
	for i, c := range slices.Backward(*j) {
		if slices.ContainsFunc(c.edits, w.covers) {
			if w.add(c); last.IsZero() {
				last = c.made
			}
			(*j)[i].edits = nil
		}
	}
	*j = slices.DeleteFunc(*j, func(c change) bool { return c.edits == nil })
	return last
}

// undo takes back a change, which must be the last that is left.
func (c change) undo() {
	for _, e := range slices.Backward(c.edits) {
		// The kernel holds a removed folder to be dead, until told that this is another.
		if e.before.isDir() && e.before.links == 0 {
			e.before.generation++
		}
		e.set(e.before)
	}
}

// change edits names, for a user or, if u is nil, durably.
func (s *store) change(u *user, edits ...edit) {
	c := change{edits: edits, made: time.Now()}
	for _, e := range edits {
		c.ways = append(c.ways, e.dir.way()...)
	}
	s.commitOthers(u, func() *need { return newNeed().add(c) })
	for _, e := range edits {
		e.set(e.after)
	}
	if u == nil {
		return
	}
	u.writes++
	u.journal = append(u.journal, c)
	for len(u.journal) > writebackCount || c.made.Sub(u.journal[0].made) > writebackAge {
		u.commitAt(u.journal[0].made)
		u.journal[0] = change{}
		u.journal = u.journal[1:]
	}
}

// commitOthers keeps one user's outage from undoing what another has built on.
func (s *store) commitOthers(u *user, needed func() *need) {
	for _, other := range s.users {
		if other != u && len(other.journal) > 0 {
			other.commitAt(other.journal.commit(needed()))
		}
	}
}

// modify changes a file's content, for a user or, if u is nil, durably.
func (s *store) modify(u *user, n *inode, how func()) {
	if n.writer != u {
		n.sync()
		n.writer = u
		s.commitOthers(u, func() *need { return newNeed().reach(n) })
	}
	n.flushIfOld()
	how()
	n.touch()
	s.clock++
	n.written, n.modified = s.clock, time.Now()
	if u == nil {
		n.sync()
	} else {
		u.writes++
	}
}

// sync makes a file's content or a folder's entries durable, and the way to it,
// as every common Linux file system does.
func (s *store) sync(n *inode) {
	if n.dirty() {
		s.clock++
		n.synced = s.clock
	}
	n.sync()
	s.commitOthers(nil, func() *need {
		w := newNeed().reach(n)
		w.listed[n] = true
		return w
	})
}
