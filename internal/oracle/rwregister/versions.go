package rwregister

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// A transaction that reads a key and then writes it puts its version after the one that it read. From
// snapshot isolation up, it puts it directly after, since an update between the two would be lost.

// replaced is the version that a version's writer read before it wrote, or none.
func (c *checker) replaced(v int32) int32 {
	if source := c.versions[v].source; source != none {
		return c.reads[source].version
	}
	return none
}

// cutCircles reports versions that each replaced the next, and sets their writers' reads aside.
func (c *checker) cutCircles() {
	// reachedFrom is one more than the version from which each was first reached.
	reachedFrom := make([]int32, len(c.versions))
	for start := range int32(len(c.versions)) {
		v := start
		for ; v != none && reachedFrom[v] == 0; v = c.replaced(v) {
			reachedFrom[v] = start + 1
		}
		if v == none || reachedFrom[v] != start+1 {
			continue
		}
		var circle []read
		var txns []int32
		for source := c.versions[v].source; source != none; source = c.versions[v].source {
			r := c.reads[source]
			circle, txns = append(circle, r), append(txns, r.txn)
			c.versions[v].source, c.reads[source].version, v = none, none, r.version
		}
		c.report(c.proof(CyclicVersions, txns, func() (steps []oracle.Step) {
			for _, r := range slices.Backward(circle) {
				steps = append(steps, c.explainReplacement(r))
			}
			return append(steps, history.Say("So each of those values would have to come before itself."))
		}))
	}
}

// linkVersions gives each version its next. A second that replaced it is a lost update, and is not linked.
func (c *checker) linkVersions() {
	for i, r := range c.reads {
		if r.replacement == none || r.version == none {
			continue
		}
		if v := &c.versions[r.version]; v.next == none {
			v.next = r.replacement
		} else {
			c.lostUpdate(c.reads[c.versions[v.next].source], c.reads[i])
		}
	}
}

func (c *checker) lostUpdate(a, b read) {
	v := c.versions[a.version]
	missed := func(r, other read) oracle.Step {
		return history.Order(c.txns[r.txn], c.txns[other.txn], "rw",
			"#%d read key %s as %s, without the write of #%d, and then wrote %s to it.",
			c.at(r.txn), c.name(v.key), c.value(r.version), c.at(other.txn), c.value(r.replacement))
	}
	c.report(c.proof(LostUpdate, []int32{v.writer, a.txn, b.txn}, func() []oracle.Step {
		return []oracle.Step{
			missed(a, b), missed(b, a), history.Say("Whichever wrote second had missed the write of the first."),
		}
	}))
}

// linked reports whether a version is the next of another.
func (c *checker) linked(v int32) bool {
	return c.replaced(v) != none && c.versions[c.replaced(v)].next == v
}
