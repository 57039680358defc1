package corpus

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// record adds rows to the journal.
func (c *Corpus) record(rows ...schema.JournalRow) error {
	if len(rows) == 0 {
		return nil
	}
	return c.locked(func() error { return c.append(rows...) })
}

// note records a move that has been made. The folders already say as much, so a
// full disk, which is when runs get pruned, is no reason to fail.
func (c *Corpus) note(rows ...schema.JournalRow) error {
	if err := c.record(rows...); !diskFull(err) {
		return err
	}
	return nil
}

// append adds rows, each in one write. The caller holds the journal's lock.
func (c *Corpus) append(rows ...schema.JournalRow) (err error) {
	f, err := openRegular(c.path(journalFile), os.O_RDWR|os.O_APPEND|os.O_CREATE)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	line, err := repairTail(f)
	if err != nil {
		return err
	}
	for _, row := range rows {
		row.Schema = schema.JournalSchema
		if row.Time.IsZero() {
			row.Time = time.Now().UTC()
		}
		data, err := schema.Canonical(row)
		if err != nil {
			return err
		}
		if _, err := f.Write(append(append(line, data...), '\n')); err != nil {
			return err
		}
		line = nil
	}
	return f.Sync()
}

// repairTail returns what must precede the next row so that a torn last row does
// not swallow it.
func repairTail(f *os.File) ([]byte, error) {
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	var last [1]byte
	if _, err := f.ReadAt(last[:], info.Size()-1); err != nil || last[0] == '\n' {
		return nil, err
	}
	return []byte{'\n'}, nil
}

// readJournal visits each row in order. It passes over a line that is not one,
// such as the half that a crash left, and counts those.
func (c *Corpus) readJournal(visit func(schema.JournalRow)) (torn int, err error) {
	f, err := openRegular(c.path(journalFile), os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	for lines := bufio.NewReaderSize(f, 64<<10); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		// Power loss can leave zeros before a row, and an editor a byte-order mark.
		line = bytes.Trim(text.Decode(line), "\x00 \t\r\n")
		var row schema.JournalRow
		if json.Unmarshal(line, &row) == nil && row.Schema == schema.JournalSchema {
			visit(row)
		} else if len(line) > 0 {
			torn++
		}
		if err != nil {
			return torn, nil
		}
	}
}

func sealedRow(run schema.Run, v schema.RunVerdict, bundle schema.Digest) schema.JournalRow {
	s := &schema.Summary{
		BundleSHA: bundle, Started: run.Started.UTC(), Command: run.Command,
		Narrowed: append([]string(nil), run.Narrowed...),
		Profile:  run.Profile, Seed: run.Seed, Verdict: v.Verdict, Planned: v.Planned,
		Lock: v.Lock, System: v.System.Digest, Reasons: codesOf(v.Reasons), Worlds: []schema.WorldSummary{},
		Shard: run.Shard, Merged: len(run.Merged),
	}
	origin := Origins(run)
	for _, w := range v.Worlds {
		world := schema.WorldSummary{Name: w.Name, World: w.World, Verdict: w.Verdict, Reasons: codesOf(w.Reasons),
			Ops: w.Ops, From: origin(w.Name)}
		for _, finding := range w.Violations {
			if !slices.Contains(world.Bugs, finding.Bug) {
				world.Bugs = append(world.Bugs, finding.Bug)
			}
		}
		s.Worlds = append(s.Worlds, world)
	}
	return schema.JournalRow{Event: schema.JournalSealed, Attempt: run.Attempt, Run: runID(run.Started, bundle),
		Summary: s}
}

func codesOf(reasons []schema.Reason) (codes []schema.Code) {
	for _, r := range reasons {
		if !slices.Contains(codes, r.Code) {
			codes = append(codes, r.Code)
		}
	}
	return codes
}
