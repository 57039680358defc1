// Package consistency names the levels at which transactions are judged.
package consistency

import (
	"fmt"
	"slices"
	"strings"
)

// Level is a consistency level. Each forbids all that those before it do.
type Level int

// The levels.
const (
	ReadCommitted Level = iota + 1
	SnapshotIsolation
	Serializable
	StrictSerializable
)

// Names lists the levels in order. The last is the default.
var Names = []string{"read-committed", "snapshot-isolation", "serializable", "strict-serializable"}

func (l Level) String() string { return Names[l-1] }

// UnmarshalText reads a level's name.
func (l *Level) UnmarshalText(text []byte) error {
	if *l = Level(1 + slices.Index(Names, string(text))); *l == 0 {
		return fmt.Errorf("the consistency %q is not one of %s", text, strings.Join(Names, ", "))
	}
	return nil
}
