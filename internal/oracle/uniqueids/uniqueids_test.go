package uniqueids_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/judge/foreign"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/internal/oracle/uniqueids"
	idload "github.com/thesis/thesis/internal/workload/uniqueids"
	"github.com/thesis/thesis/pkg/oracle"
)

// judge asks the oracle about a history, and has the runner confirm its witness.
func judge(t *testing.T, dir, text string) (oracle.Finding, error) {
	t.Helper()
	req := oracle.Request{History: filepath.Join(dir, "history"), Complete: true}
	require.NoError(t, os.RemoveAll(req.History))
	require.NoError(t, os.WriteFile(req.History, []byte(text), 0o600))
	ask, err := uniqueids.Oracle.Build(nil)
	require.NoError(t, err)
	f, err := ask(req)
	if f.Status == oracle.Violation {
		h, err := foreign.Read(strings.NewReader(text), "unique-ids", []byte("{}"), 1<<30)
		require.NoError(t, err)
		_, err = h.Confirm(f.Witness)
		require.NoError(t, err, text)
		require.NotEmpty(t, idload.Type.Anomalies[f.Class].Meaning)
	}
	return f, err
}

// inEDN writes a generate for each of some completions, as Maelstrom does.
func inEDN(completions string) (text string) {
	for completion := range strings.SplitSeq(completions, ";") {
		kind, value, _ := strings.Cut(strings.TrimSpace(completion), " ")
		text += "{:type :invoke, :f :generate, :value nil, :process 0}\n"
		text += fmt.Sprintf("{:type :%s, :f :generate, :value %s, :process 0}\n", kind, value)
	}
	return text
}

func TestIDsAreComparedByMeaning(t *testing.T) {
	dir := t.TempDir()
	for completions, want := range map[string]oracle.Status{
		`ok 1; ok "1"; ok [1]; ok nil; ok 1.5`:         oracle.OK,
		`ok 9007199254740992; ok 9007199254740993`:     oracle.OK,
		`ok ["n1" 1]; ok ["n1" 2]; ok ["n2" 1]`:        oracle.OK,
		`ok 1; ok 2; info 1; fail 1; info nil; ok nil`: oracle.OK,
		`ok 1; ok 2; ok 1N`:                            oracle.Violation,
		`ok 0.5; ok 5e-1`:                              oracle.Violation,
		`ok nil; ok nil`:                               oracle.Violation,
		`ok {:a 1 :b 2}; ok {:b 2 :a 1}`:               oracle.Violation,
		`ok 1; info nil`:                               oracle.Unknown,
	} {
		f, err := judge(t, dir, inEDN(completions))
		require.NoError(t, err)
		assert.Equal(t, want, f.Status, completions)
	}
}

func TestAFindingCountsWhatItSaw(t *testing.T) {
	dir := t.TempDir()
	f, _ := judge(t, dir, inEDN("ok 1; ok 2; ok 2; ok 1"))
	assert.Equal(t, "The id 2 was given out twice. In all, 2 of the 4 ids were repeats.", f.Message)
	f, _ = judge(t, dir, inEDN("ok 1; info nil; ok 2"))
	assert.Equal(t, "All 2 ids that were given out differ.", f.Message)
	assert.Equal(t, int64(1), f.Tolerated[0].Count)
	f, _ = judge(t, dir, idload.Type.Foreign(nil).Control)
	assert.Equal(t, uniqueids.DuplicateID, f.Class)
	_, err := judge(t, dir, strings.ReplaceAll(inEDN("ok 1"), "generate", "next"))
	assert.ErrorContains(t, err, `line 2: f is "next", but the unique-ids model has only generate`)
}

func TestTheOracleAgreesWithComparingEveryPair(t *testing.T) {
	dir, seen := t.TempDir(), map[bool]int{}
	for seed := range sample.Rounds(300) {
		rng := rand.New(rand.NewPCG(seed, 1))
		records := sample.Record(sample.Shape{Seed: seed, Ops: 6, Clients: 3, Info: 0.3}, &sample.IDs{})
		for range rng.IntN(6) {
			if r := &records[rng.IntN(len(records))]; r.Type != oracle.Invoke {
				r.Value = records[rng.IntN(len(records))].Value
			}
		}
		repeats := slices.ContainsFunc(records, func(a oracle.Record) bool {
			return slices.ContainsFunc(records[a.Index+1:], func(b oracle.Record) bool {
				return a.Type == oracle.Ok && b.Type == oracle.Ok && string(a.Value) == string(b.Value)
			})
		})
		f, err := judge(t, dir, string(sample.Lines(records)))
		require.NoError(t, err)
		require.Equal(t, repeats, f.Status == oracle.Violation, "seed %d", seed)
		seen[repeats]++
	}
	require.Len(t, seen, 2)
}
