// Package schema defines what thesis stores and answers: its documents, their
// canonical JSON, and the exit and reason codes.
package schema

import (
	"encoding/json"
	"fmt"
)

// The name and version of each stored document. Within a version fields are
// only added, and readers ignore those that they do not know.
const (
	WorldSchema    = "thesis.world/1"
	ResultSchema   = "thesis.result/1"
	VerdictSchema  = "thesis.verdict/1"
	RunSchema      = "thesis.run/1"
	ManifestSchema = "thesis.manifest/1"
	LockSchema     = "thesis.lock/1"
	JournalSchema  = "thesis.journal/1"
	ErrorSchema    = "thesis.error/1"
)

// The files of a bundle, and of each of its worlds. Those that end in .jsonl,
// .log or .out are stored compressed, with .zst added to the name.
const (
	ManifestFile = "MANIFEST.json"
	RunFile      = "run.json"
	VerdictFile  = "verdict.json"
	LockFile     = "lock"

	WorldFile   = "world.thesis"
	ResultFile  = "result.json"
	HistoryFile = "history.jsonl"
	EventsFile  = "events.jsonl"
	// LogTimesFile puts the logs on the world's clock, a LogTime a line.
	LogTimesFile = "logtimes.jsonl"
	// LogsDir holds SERVICE.log for each service.
	LogsDir = "logs"
	// OraclesDir holds each oracle's raw answer, NAME.out, and what it wrote to
	// stderr, NAME.log.
	OraclesDir = "oracles"
)

// WorldDir names the folder of a run's nth world, counted from 1.
func WorldDir(n int) string { return fmt.Sprintf("world-%04d", n) }

// LogTime says that a service's log had reached Offset bytes just before Time.
// The bytes from there to its next LogTime arrived at Time.
type LogTime struct {
	Service string `json:"service"`
	Offset  int64  `json:"offset"`
	Time    int64  `json:"time"`
}

// Decode reads a document into v, and refuses one that is not of the given schema.
func Decode(data []byte, schema string, v any) error {
	var head struct {
		Schema string `json:"schema"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	if head.Schema != schema {
		return fmt.Errorf("its schema is %q, and this version of thesis reads %q", head.Schema, schema)
	}
	return json.Unmarshal(data, v)
}
