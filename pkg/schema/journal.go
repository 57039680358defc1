package schema

import "time"

// JournalEvent says what a row of the journal records. Readers pass over events
// that they do not know.
type JournalEvent string

// The events of a run's life.
const (
	JournalStarted  JournalEvent = "started"
	JournalSealed   JournalEvent = "sealed"
	JournalTrashed  JournalEvent = "trashed"
	JournalRestored JournalEvent = "restored"
	JournalSwept    JournalEvent = "swept"
)

// JournalRow is one line of journal.jsonl.
type JournalRow struct {
	Schema  string       `json:"schema"`
	Event   JournalEvent `json:"event"`
	Time    time.Time    `json:"time"`
	Attempt string       `json:"attempt,omitempty"`
	// Run is the run's id, which it has once it is sealed.
	Run string `json:"run,omitempty"`
	// Slim says that only the run's logs and histories were moved or deleted.
	Slim bool `json:"slim,omitempty"`
	// Late marks a sealed row that was written after the fact, for a bundle that
	// had none. Its Time is the run's start.
	Late bool `json:"late,omitempty"`
	// Summary is set in a sealed row.
	*Summary
}

// Summary is what the journal keeps of a sealed run: enough to list it and to
// count its trials after the bundle is gone.
type Summary struct {
	BundleSHA Digest    `json:"bundle_sha"`
	Started   time.Time `json:"started"`
	Command   string    `json:"command"`
	Profile   string    `json:"profile"`
	Seed      int64     `json:"seed"`
	Verdict   Verdict   `json:"verdict"`
	Planned   int       `json:"planned"`
	Narrowed  []string  `json:"narrowed,omitempty"`
	Lock      Digest    `json:"lock"`
	System    Digest    `json:"system"`
	// Shard is set for a shard. Merged counts the shards that a merged run was made of.
	Shard  *Shard `json:"shard,omitempty"`
	Merged int    `json:"merged,omitempty"`
	// Reasons are the run's own.
	Reasons []Code         `json:"reasons,omitempty"`
	Worlds  []WorldSummary `json:"worlds"`
}

// WorldSummary is an Outcome without its sentences and witnesses.
type WorldSummary struct {
	Name    string   `json:"name"`
	World   Digest   `json:"world"`
	Verdict Verdict  `json:"verdict"`
	Reasons []Code   `json:"reasons,omitempty"`
	Bugs    []Bug    `json:"bugs,omitempty"`
	Ops     OpCounts `json:"ops"`
	// From is the shard that played a merged run's world.
	From string `json:"from,omitempty"`
}
