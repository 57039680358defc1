package log

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
)

func acknowledgement(r *record) *history.Op { return r.acknowledged }

// sighting is the poll that obliges the final reads to show a record. What a final poll is the first to
// show may have taken effect only after another node's final read.
func sighting(r *record) *history.Op {
	if r.shownBy == nil || r.shownBy.Final {
		return nil
	}
	return r.shownBy
}

// judgeEnds judges the empty pages, each of which says that the log ends before its offset.
func (k *key) judgeEnds() {
	acknowledged, sighted := k.onward(acknowledgement), k.onward(sighting)
	for i := range k.pages {
		p := &k.pages[i]
		if p.count > 0 {
			if k.promise.Covers(p.op) && p.last == k.offsets[len(k.offsets)-1] {
				k.promise.Examine(k.name, p.op, nil, nil)
			}
			continue
		}
		at := k.rank(p.from)
		lacked, seen := acknowledged[at], sighted[at]
		switch final := k.isFinal(p.op); {
		case lacked == nil || !endedBefore(lacked.acknowledged, p.op):
			if final && seen != nil && endedBefore(seen.shownBy, p.op) && !k.wrong.Has(VanishedRecord) {
				k.wrong.Add(k.vanished(p, seen))
			}
			if k.promise.Covers(p.op) {
				k.promise.Examine(k.name, p.op, nil, nil)
			}
		case !final:
			if k.lagging.count++; k.lagging.count == 1 {
				k.lagging.example = k.lag(p, lacked)
			}
			if k.promise.Covers(p.op) {
				k.promise.Examine(k.name, p.op, lacked.acknowledged, k.valueOf(lacked))
			}
		case !k.wrong.Has(LostSend):
			k.wrong.Add(k.lostAfter(p, func(r *record) bool { return endedBefore(r.acknowledged, p.op) }))
		}
	}
}

// finalRead is what the final polls at one node showed.
type finalRead struct {
	node  string
	pages []*page
	ended bool
}

// judgeFinalReads leaves the history open unless each node's final read showed all that it had to. In a
// world, it must also have gone on to an empty page.
func (k *key) judgeFinalReads() {
	if k.open != nil || len(k.wrong) > 0 {
		return
	}
	var reads []*finalRead
	at := map[string]*finalRead{}
	for i := range k.pages {
		p := &k.pages[i]
		if !p.op.Final {
			continue
		}
		read := at[p.op.Node]
		if read == nil {
			read = &finalRead{node: p.op.Node}
			at[read.node], reads = read, append(reads, read)
		}
		read.pages, read.ended = append(read.pages, p), read.ended || p.count == 0
	}
	if r := k.firstUnread(nil); reads == nil && r != nil {
		k.open = k.unread(r, "No final read showed")
	}
	for _, read := range reads {
		if r := k.firstUnread(read.pages); r != nil {
			k.open = k.unread(r, "The final read"+atNode(read.node)+" did not get as far as")
			return
		} else if !read.ended && !k.foreign {
			k.open = k.brokenOff(read)
			return
		}
	}
}

// firstUnread returns a record that had to stay and is in none of some faultless pages, or nil.
func (k *key) firstUnread(pages []*page) *record {
	shown := make([]bool, len(k.holders))
	for _, p := range pages {
		start := k.rank(p.first)
		for i := range int(p.count) {
			shown[start+i] = true
		}
	}
	for i, r := range k.holders {
		if !shown[i] && (r.acknowledged != nil || sighting(r) != nil) {
			return r
		}
	}
	return nil
}

// judgeUnmarked judges a history with no final marks. A record is lost if no poll ever showed it, though one
// asked for it after every send had ended. If some poll did, a later one that lacks it may only be lagging.
func (k *key) judgeUnmarked() {
	unseen := func(r *record) bool { return r.acknowledged != nil && r.shownBy == nil }
	var highest *record
	for _, r := range k.holders {
		if unseen(r) {
			highest = r
		}
	}
	for i := range slices.Backward(k.pages) {
		p := &k.pages[i]
		if highest != nil && p.count == 0 && p.from <= highest.offset && p.op.Invoke > k.quiet &&
			!k.promise.Early(p.op) && !k.wrong.Has(LostSend) {
			k.wrong.Add(k.lostAfter(p, unseen))
		}
	}
	switch {
	case k.open != nil:
	case highest != nil:
		k.open = k.unread(highest, "No poll showed")
	case len(k.pages) > 0 && k.pages[len(k.pages)-1].count == 0:
		last := &k.pages[len(k.pages)-1]
		if r := k.onward(acknowledgement)[k.rank(last.from)]; r != nil && endedBefore(r.acknowledged, last.op) {
			k.open = k.unread(r, "No poll is marked final, and the last of its key may only have lagged, but it lacks")
		}
	}
}
