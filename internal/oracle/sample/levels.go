package sample

import (
	"slices"

	"github.com/thesis/thesis/pkg/oracle"
)

// Definition is a consistency level in terms of a store that commits one transaction at a time. The
// exhaustive searches of the tests go by it, and so owe nothing to the checkers' own table.
type Definition struct {
	// A transaction reads the latest state, unless it may read what is not committed (Dirty), any committed
	// state at each step (AnyCommitted), or one earlier state in which its own keys were the latest (Snapshots).
	Dirty, AnyCommitted, Snapshots bool
	// It sees all that its process had run (Sessions), or all that had finished when it began (RealTime).
	Sessions, RealTime bool
}

// Levels defines each level, by its name.
var Levels = map[string]Definition{
	"read-uncommitted":                  {Dirty: true},
	"read-committed":                    {AnyCommitted: true},
	"repeatable-read":                   {},
	"snapshot-isolation":                {Snapshots: true},
	"strong-session-snapshot-isolation": {Snapshots: true, Sessions: true},
	"strong-snapshot-isolation":         {Snapshots: true, RealTime: true},
	"serializable":                      {},
	"strong-session-serializable":       {Sessions: true},
	"strict-serializable":               {RealTime: true},
}

// Precedes reports whether, of two operations of a history, the second must see the first.
func (d Definition) Precedes(all []oracle.Op, a, b oracle.Op) bool {
	ends := func(o oracle.Op) bool {
		return o.Process == a.Process && o.Type == oracle.Info && a.Invoke < o.Invoke && o.Invoke < b.Invoke
	}
	return a.Type == oracle.Ok && a.Return < b.Invoke &&
		(d.RealTime || d.Sessions && a.Process == b.Process && !slices.ContainsFunc(all, ends))
}
