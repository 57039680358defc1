// Package consistency names the levels at which transactions are judged.
package consistency

import (
	"fmt"
	"slices"
	"strings"
)

// Level is a consistency level, with the meaning that Elle gives it. Levels are no chain: compare their Rules.
type Level int

// The levels.
const (
	ReadUncommitted Level = iota + 1
	ReadCommitted
	RepeatableRead
	SnapshotIsolation
	StrongSessionSnapshotIsolation
	StrongSnapshotIsolation
	Serializable
	StrongSessionSerializable
	StrictSerializable
)

// Names lists the levels in order. The last is the default.
var Names = []string{
	"read-uncommitted", "read-committed", "repeatable-read",
	"snapshot-isolation", "strong-session-snapshot-isolation", "strong-snapshot-isolation",
	"serializable", "strong-session-serializable", "strict-serializable",
}

func (l Level) String() string { return Names[l-1] }

// UnmarshalText reads a level's name.
func (l *Level) UnmarshalText(text []byte) error {
	if *l = Level(1 + slices.Index(Names, string(text))); *l == 0 {
		return fmt.Errorf("the consistency %q is not one of %s", text, strings.Join(Names, ", "))
	}
	return nil
}

// Rules are the two things that a level asks for.
type Rules struct {
	Isolation Isolation
	Order     Order
}

// Isolation is what transactions may see of each other. Each forbids all that those before it do.
type Isolation int

const (
	// Uncommitted forbids only that transactions overwrite each other.
	Uncommitted Isolation = iota
	// Committed forbids seeing what has not been committed.
	Committed
	// Snapshot has each transaction read one state, and two that write one key not overlap.
	Snapshot
	// Serial has transactions seem to run one at a time.
	Serial
)

// Order is which earlier transactions one must follow. Each forbids all that those before it do.
type Order int

const (
	// AnyOrder is none.
	AnyOrder Order = iota
	// Session is those of its own process.
	Session
	// RealTime is all that had finished when it began.
	RealTime
)

// Rules says what the level asks for.
func (l Level) Rules() Rules { return rules[l] }

var rules = map[Level]Rules{
	ReadUncommitted: {Uncommitted, AnyOrder},
	ReadCommitted:   {Committed, AnyOrder},
	// It allows more than Serializable only to reads by a predicate, which no model has.
	RepeatableRead:                 {Serial, AnyOrder},
	SnapshotIsolation:              {Snapshot, AnyOrder},
	StrongSessionSnapshotIsolation: {Snapshot, Session},
	StrongSnapshotIsolation:        {Snapshot, RealTime},
	Serializable:                   {Serial, AnyOrder},
	StrongSessionSerializable:      {Serial, Session},
	StrictSerializable:             {Serial, RealTime},
}
