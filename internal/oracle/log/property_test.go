package log

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/pkg/oracle"
)

// The offsets and values of a small history are below these.
const offsets, values = 5, 4

// fact is an operation, with the records that it tells of.
type fact struct {
	oracle.Op
	asked   int
	records [][2]int
}

func factsOf(t *testing.T, history []oracle.Record) (facts []fact) {
	ops, err := oracle.Pair(history)
	require.NoError(t, err)
	for _, op := range ops {
		f := fact{Op: op}
		switch {
		case op.Type != oracle.Ok:
			require.NoError(t, json.Unmarshal(op.Value, &f.asked))
		case op.F == "send":
			require.NoError(t, json.Unmarshal(op.Asked, &f.asked))
			f.records = [][2]int{{0, f.asked}}
			require.NoError(t, json.Unmarshal(op.Value, &f.records[0][0]))
		default:
			require.NoError(t, json.Unmarshal(op.Asked, &f.asked))
			require.NoError(t, json.Unmarshal(op.Value, &f.records))
		}
		facts = append(facts, f)
	}
	return facts
}

// explains reports whether one log could have given every answer.
func explains(log [][2]int, facts []fact) bool {
	for _, f := range facts {
		start := slices.IndexFunc(log, func(r [2]int) bool { return r[0] >= f.asked })
		if start < 0 {
			start = len(log)
		}
		rest := log[start:]
		switch {
		case f.Type != oracle.Ok:
		case f.F == "send":
			if !slices.Contains(log, f.records[0]) {
				return false
			}
		case len(rest) < len(f.records) || !slices.Equal(rest[:len(f.records)], f.records):
			return false
		case f.Final && len(f.records) == 0 && slices.ContainsFunc(facts, func(earlier fact) bool {
			return !earlier.Final && earlier.Return < f.Invoke &&
				slices.ContainsFunc(earlier.records, func(r [2]int) bool { return slices.Contains(rest, r) })
		}):
			return false
		}
		for _, r := range f.records {
			if !slices.ContainsFunc(facts, func(s fact) bool {
				return s.F == "send" && s.Type != oracle.Fail && s.asked == r[1] && s.Invoke < f.Return
			}) {
				return false
			}
		}
	}
	return true
}

// anyLog tries every way to go on with a log from an offset.
func anyLog(log [][2]int, offset int, duplicates bool, facts []fact) bool {
	if offset == offsets {
		return explains(log, facts)
	}
	for value := 1; value < values; value++ {
		if (duplicates || !slices.ContainsFunc(log, func(r [2]int) bool { return r[1] == value })) &&
			anyLog(append(log, [2]int{offset, value}), offset+1, duplicates, facts) {
			return true
		}
	}
	return anyLog(log, offset+1, duplicates, facts)
}

// small keeps a store's values below the bound, by polling once it has had enough sends.
type small struct{ sample.Logs }

func (s *small) Ask(rng *rand.Rand) (f, key string, value any) {
	for {
		before := s.Logs
		if f, key, value = s.Logs.Ask(rng); f == "poll" || value.(int) < values {
			return f, key, value
		}
		s.Logs = before
	}
}

// mutate changes one completion.
func mutate(rng *rand.Rand, history []oracle.Record) {
	at := rng.IntN(len(history))
	for history[at].Type == oracle.Invoke {
		at++
	}
	var page [][2]int
	switch r := &history[at]; {
	case r.Type != oracle.Ok:
		r.Type = oracle.Fail
	case r.F == "send":
		r.Value = sample.JSON(rng.IntN(offsets))
	default:
		_ = json.Unmarshal(r.Value, &page)
		if i := rng.IntN(len(page) + 1); i < len(page) && rng.IntN(3) > 0 {
			page = slices.Delete(page, i, i+1)
		} else {
			page = slices.Insert(page, i, [2]int{rng.IntN(offsets), 1 + rng.IntN(values-1)})
		}
		r.Value = sample.JSON(page)
	}
}

func TestTheOracleAgreesWithATrialOfEveryLog(t *testing.T) {
	met := map[string]int{}
	for seed := range sample.Rounds(900) {
		rng, store := rand.New(rand.NewPCG(seed, 1)), &small{sample.Logs{Keys: 1, Size: 100, Page: 2}}
		history := store.Finish(sample.Record(sample.Shape{Seed: seed, Ops: 7, Clients: 3, Info: 0.2}, store))
		for range seed % 3 {
			mutate(rng, history)
		}
		options, duplicates := defaults, rng.IntN(4) == 0
		if duplicates {
			options = `{"duplicates":"allow"}`
		}
		text, facts := sample.Lines(history), factsOf(t, history)
		f := asWorld(t, text, options, "")
		require.Equal(t, anyLog(nil, 0, duplicates, facts), f.Status != oracle.Violation, "%s\n%s", f.Message, text)
		require.True(t, seed%3 > 0 || f.Status == oracle.OK, "%s\n%s", f.Message, text)
		for _, send := range facts {
			if f.Status == oracle.OK && send.F == "send" && send.Type == oracle.Ok {
				require.True(t, slices.ContainsFunc(facts, func(poll fact) bool {
					return poll.Final && slices.Contains(poll.records, send.records[0])
				}), "%s", text)
			}
		}
		require.Equal(t, classesOf(f), classesOf(asForeign(t, text, options)))
		met[string(f.Status)+f.Class]++
	}
	require.Greater(t, len(met), 5, met)
}
