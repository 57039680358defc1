package bank

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/workloadtest"
	"github.com/thesis/thesis/pkg/oracle"
)

const three = `{"accounts":3}`

// pay is a transfer of 3 from account 0 to account 2.
const pay = "transfer {'from':0,'to':2,'amount':3}"

func TestAnswersAreTidiedAndOnlyTheirShapeIsRefused(t *testing.T) {
	for answer, want := range map[string]string{
		`[97, "100", 103.0]`:         `[97,100,103]`,
		`["97.00", 1e2, "-3"]`:       `[97,100,-3]`,
		`{"1": 2, "0": "1", "2": 3}`: `[1,2,3]`,
		`{"0": 1, "2": 3}`:           `{"0":1,"2":3}`,
		`[1, 2]`:                     `[1,2]`,
		`null`:                       `[]`,
		`[1, null, 2.5]`:             `[1,null,"2.5"]`,
		`[18446744073709551613]`:     `["18446744073709551613"]`,
		`7`:                          ``,
		`["x"]`:                      ``,
		`[[0, 100]]`:                 ``,
		``:                           ``,
	} {
		got, err := newGenerator(nil, rulesOf([]byte(three))).Complete(Read.On("", nil), json.RawMessage(answer))
		require.Equal(t, want, string(got), answer)
		require.Equal(t, want == "", err != nil, answer)
	}
}

func TestOnlyTheOpeningBalancesAreEmpty(t *testing.T) {
	g := newGenerator(nil, rulesOf([]byte(three)))
	require.JSONEq(t, "[100,100,100]", string(g.Open().Value))
	require.True(t, g.Empty([]byte("[100,100,100]")))
	require.False(t, g.Empty([]byte("[]")) || g.Empty([]byte("[97,100,103]")))
}

func TestAWriteIsFundedByTheLatestRead(t *testing.T) {
	g := newGenerator(nil, rulesOf([]byte(three)))
	for balances, want := range map[string]Move{
		"[40,10,250]": {0, 1, 33}, "[10,40,250]": {1, 0, 33}, "[10,10,280]": {2, 0, 33},
	} {
		_, err := g.Complete(Read.On("", nil), []byte(balances))
		require.NoError(t, err)
		require.Equal(t, want, MoveOf(g.Write(key).Value))
	}
}

func TestAClientInDoubtSendsThePlainTransferAndOthersDoNot(t *testing.T) {
	c, doubting, other := newCaution(5, 100, 33), prng.New(1, "client", 0), prng.New(1, "client", 1)
	varies := func(client *prng.Stream, outcomes ...oracle.Type) (all []bool) {
		for _, outcome := range outcomes {
			all = append(all, c.mayVary(client))
			c.ended(client, outcome)
		}
		return all
	}
	const ok, info = oracle.Ok, oracle.Info
	require.Equal(t, []bool{true, true, true, true, true}, varies(other, ok, ok, oracle.Fail, ok, ok))
	require.Equal(t, []bool{true, false, false}, varies(doubting, info, info, info))
	require.Equal(t, []bool{false, true}, varies(other, ok, ok))
	require.Equal(t, []bool{false, false, false, false, true}, varies(doubting, ok, ok, ok, ok, ok))
}

func TestTheWaitSeesABacklogShrinkAndBelievesOnlyBalancesThatStandStill(t *testing.T) {
	g := newGenerator(nil, rulesOf([]byte(three)))
	for range 5 {
		_, err := g.Complete(transfer(Move{0, 2, 3}), nil)
		require.NoError(t, err)
	}
	g.Then(prng.New(1, "client", 0), transfer(Move{1, 2, 7}), oracle.Info, nil)
	require.Equal(t, 5, g.Lacks(Read.On("", nil), nil))
	var lacks []int
	for _, answer := range []string{"[97,100,103]", "[97,100,103]", "[91,100,109]", "[85,93,122]", "[85,93,122]"} {
		lacks = append(lacks, g.Lacks(Read.On("", nil), []byte(answer)))
	}
	require.Equal(t, []int{5, 5, 4, 3, 0}, lacks)
}

func TestWitnesses(t *testing.T) {
	for lines, holds := range map[string]bool{
		pay + "; final read [97,100,103]":           false,
		pay + "; final read [100,100,100]":          true,
		pay + "; read [100,100,100]":                false,
		pay + "; read [94,100,106]":                 true,
		"info " + pay + "; final read [97,100,103]": false,
		"fail " + pay + "; final read [97,100,103]": true,
		"fail read [1]":                             false,
		pay:                                         false,
	} {
		_, ops := workloadtest.InTurn(t, strings.Split(lines, ";")...)
		require.Equal(t, holds, Type.Checks([]byte(three)).Confirm(ops, ops) == nil, lines)
	}
}

func TestASweepOwnsUpToItsLimit(t *testing.T) {
	l := newLedger(named([]int64{9, 9}))
	l.doubtful[entry{"0", "1", 2}], l.doubtful[entry{"0", "1", 3}] = 1, 1
	require.ErrorIs(t, l.refute(named([]int64{5, 13}), 0), workload.ErrTooHard)
	require.NoError(t, l.refute(named([]int64{5, 13}), 10))
}

func TestAPlantedLossIsRealAndNeedsAPlace(t *testing.T) {
	checks := Type.Checks([]byte(three))
	workloadtest.Plants(t, checks, "lacks the acknowledged transfer of 3 from account 0 to account 2 (#0)",
		pay, "final read [97,100,103]")
	workloadtest.Plants(t, checks, "lacks what was paid in", pay, "info "+pay, "final read [94,100,106]")
}

func TestTheChartDrawsThePromiseThatWasBroken(t *testing.T) {
	lines := func(last string) map[string][]workload.Point {
		_, ops := workloadtest.InTurn(t, "read [100,100,100]", pay, last)
		all := map[string][]workload.Point{}
		for _, line := range Type.Chart([]byte(three), ops[2:], ops).Lines {
			all[line.Name] = line.Points
		}
		return all
	}
	require.Equal(t, map[string][]workload.Point{
		"total":          {{At: 1, Value: 300}, {At: 5, Value: 297}},
		"lowest balance": {{At: 1, Value: 100}, {At: 5, Value: 97}},
	}, lines("read [97,100,100]"))
	require.Equal(t, map[string][]workload.Point{"money out of place": {{At: 1}, {At: 5, Value: 3}}},
		lines("final read [94,100,106]"))
}

func TestAnOptionOutOfRangeIsRefused(t *testing.T) {
	for name, written := range map[string]string{"accounts": "1", "balance": "0", "total": "1.5"} {
		option, _ := Type.Flag(name)
		_, err := option.Read(written)
		require.ErrorContains(t, err, name+": it must be a whole number")
	}
}
