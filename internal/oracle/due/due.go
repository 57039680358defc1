// Package due judges the option within: the promise that an acknowledged write shows in every read
// that begins that long after both its acknowledgement and the system's recovery.
package due

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// Within is the option. It is 0 if nothing was promised.
type Within time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Within) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(string(text))
	if len(text) > 0 && (err != nil || d <= 0) {
		return fmt.Errorf("within is a duration above 0s, not %.40q", text)
	}
	*w = Within(d)
	return nil
}

// Promise holds the reads of one history to within. A nil Promise holds them to nothing.
type Promise struct {
	within time.Duration
	// recovered is when the system recovered. A foreign history does not say, so there it is the end of the last
	// write that was not refused.
	recovered int64
	foreign   bool
	stalls    []oracle.Event

	broken, doubt *oracle.Finding
	// early holds, for each view of a foreign history whose latest read lacks what was not yet due, that read.
	early map[view]*history.Op
	// untested holds the keys of a foreign history that owe a write, and have had no read since it was due.
	untested map[string]bool
	lasted   time.Duration
}

// view is a key as one node shows it, or one process where no node is named. Only a read that is marked
// final opens such a view. Other reads share the one that has no reader.
type view struct{ key, reader string }

// New returns the promise of a history, or nil if there is none or the world never recovered.
func New(h definition.History, within Within, writes func(*history.Op) bool) (*Promise, error) {
	if within == 0 {
		return nil, nil
	}
	p := &Promise{within: time.Duration(within), foreign: h.Events == "", early: map[view]*history.Op{}}
	if p.foreign {
		if !slices.ContainsFunc(h.Ops, func(op *history.Op) bool { return op.End != 0 }) {
			return nil, errors.New("within needs the time of each record, and this history has none")
		}
		p.untested = map[string]bool{}
		for _, op := range h.Ops {
			if op.Type != oracle.Fail && !op.Timed() {
				return nil, op.Errorf("within needs the time of each record, and one of this operation has none")
			}
			p.lasted = max(p.lasted, time.Duration(op.End-h.Ops[0].Start))
			if op.Type != oracle.Fail && writes(op) {
				p.recovered = max(p.recovered, op.Start, op.End)
			}
		}
		return p, nil
	}
	events, err := readEvents(h.Events)
	at := slices.IndexFunc(events, func(e oracle.Event) bool { return e.Type == oracle.EventRecovered })
	if at < 0 {
		return nil, err
	}
	p.recovered = events[at].Time
	p.stalls = slices.DeleteFunc(events, func(e oracle.Event) bool { return e.Type != oracle.EventStall })
	return p, nil
}

func readEvents(path string) ([]oracle.Event, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return oracle.ReadLines[oracle.Event](f)
}

// Early reports whether a read of a foreign history began too soon to be final. In a world, the
// agent has waited before it marks one so.
func (p *Promise) Early(read *history.Op) bool {
	return p != nil && p.foreign && time.Duration(read.Start-p.recovered) <= p.within
}

// Covers reports whether a read is one to give to Examine.
func (p *Promise) Covers(read *history.Op) bool {
	return p != nil && (read.Start >= p.recovered || p.foreign && read.Final)
}

// Owe says that a key has an acknowledged write. It comes before the key's reads are examined.
func (p *Promise) Owe(key string) {
	if p != nil && p.foreign {
		p.untested[key] = true
	}
}

// Examine takes the reads of a key in their order, each with the write that was first
// acknowledged of those that it lacks, if any, and that write's element.
func (p *Promise) Examine(key string, read, lacked *history.Op, element []byte) {
	seen := view{key, cmp.Or(read.Node, strconv.FormatInt(read.Process, 10))}
	if !read.Final && p.early[seen] == nil {
		seen.reader = ""
	}
	delete(p.early, view{key: key})
	if delete(p.early, seen); !p.Early(read) {
		delete(p.untested, key)
	}
	if lacked == nil || p.broken != nil {
		return
	}
	from, since := lacked.End, "it was acknowledged"
	if p.recovered > from {
		if from, since = p.recovered, "recovery"; p.foreign {
			since = "the last write"
		}
	}
	waited := time.Duration(read.Start - from)
	if waited <= p.within {
		if p.foreign {
			p.early[seen] = read
		}
		return
	}
	what := history.Brief(element)
	if key != "" {
		what += " on key " + history.Brief([]byte(key))
	}
	shown := rounded(waited)
	late := fmt.Sprintf("The element %s did not show %s after %s, and within promises %s", what, shown, since, p.within)
	if waited-p.stalled(from, read.Start) <= p.within {
		late += ", but thesis itself was held up meanwhile."
		p.doubt = cmp.Or(p.doubt, &oracle.Finding{Status: oracle.Unknown, Message: late})
		return
	}
	step := history.Order(lacked, read, "rt", "#%d wrote %s. The read (#%d) began %s after %s, and lacks it.",
		lacked.Invoke, what, read.Invoke, shown, since)
	p.broken = &oracle.Finding{
		Status: oracle.Violation, Message: late + ".", Witness: history.Witness([]*history.Op{lacked, read}, step),
	}
}

// rounded rounds up to a millisecond what is longer than one.
func rounded(d time.Duration) time.Duration {
	if d < time.Millisecond {
		return d
	}
	return (d + time.Millisecond - 1).Truncate(time.Millisecond)
}

// stalled is the most that the agent's stalls can have cost a wait: each its own time, and as long again
// for whatever backed off during it.
func (p *Promise) stalled(from, to int64) (cost time.Duration) {
	for _, s := range p.stalls {
		if length := s.Figures["duration"]; s.Time-length < to && s.Time+length > from {
			cost += 2 * time.Duration(length)
		}
	}
	return cost
}

// Finding returns a violation of a class if the promise was broken, Unknown if
// the reads do not tell, and otherwise nil.
func (p *Promise) Finding(class string) *oracle.Finding {
	switch {
	case p == nil:
		return nil
	case p.broken != nil:
		p.broken.Class = class
		return p.broken
	case len(p.early) > 0:
		read := slices.MinFunc(slices.Collect(maps.Values(p.early)), func(a, b *history.Op) int {
			return cmp.Compare(a.Invoke, b.Invoke)
		})
		return &oracle.Finding{Status: oracle.Unknown, Message: fmt.Sprintf(
			"The read #%d lacks an acknowledged element, and is its reader's last, "+
				"but began within %s of the last write.", read.Invoke, p.within)}
	}
	return p.doubt
}

// Notes tells of the keys on which no read came late enough to break the promise.
func (p *Promise) Notes() []oracle.Note {
	if p == nil || len(p.untested) == 0 {
		return nil
	}
	where := ""
	if key := history.Brief([]byte(slices.Max(slices.Collect(maps.Keys(p.untested))))); len(p.untested) > 1 {
		where = fmt.Sprintf(" on %d keys, such as %s", len(p.untested), key)
	} else if key != "" {
		where = " on key " + key
	}
	return []oracle.Note{{Kind: "within-untested", Count: int64(len(p.untested)), Text: fmt.Sprintf(
		"`within` was not tested%s: no read of it began more than %s after the last write, in a history of %s.",
		where, p.within, rounded(p.lasted))}}
}
