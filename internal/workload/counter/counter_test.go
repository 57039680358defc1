package counter

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/workloadtest"
	"github.com/thesis/thesis/pkg/schema"
)

func TestAWitnessHoldsOnlyWhereItIsWrong(t *testing.T) {
	const strict, promised, lax = `{}`, `{"consistency":"eventual","within":"1s"}`, `{"consistency":"eventual"}`
	levels := []string{strict, promised, lax}
	for lines, holdsAt := range map[string]int{
		"add 3; info add 5; read 8; final read 8": 0,
		"info add 5; info add -5; read 5; read 0": 0,
		"add 3; read 0":                     1,
		"info add 5; read 5; read 0":        1,
		"info add 5; read 5; add 7; read 7": 1,
		"add 3; add 4; read 4":              2,
		"add 3; final read 0":               3,
		"add 3; info add 5; final read 5":   3,
		"fail add 3; final read 3":          3,
		"fail add 3; read 3":                2,
		"read 3; add 3":                     2,
	} {
		_, ops := workloadtest.InTurn(t, strings.Split(lines, ";")...)
		for i := range ops {
			ops[i].Start, ops[i].End = int64(i)*1e9, int64(i)*1e9
		}
		for i, options := range levels {
			assert.Equal(t, i < holdsAt, Type.Checks([]byte(options)).Confirm(ops, ops) == nil, lines+" "+options)
		}
	}
}

func TestAPlantedLossIsRealAndNeedsAPlace(t *testing.T) {
	workloadtest.Plants(t, Type.Checks(nil), "lacks the acknowledged add of 3", "add 3", "info add 3", "final read 6")
}

func TestMakesFindsEverySumAndNoOther(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 100 {
		var amounts []int64
		sums := map[int64]bool{0: true}
		for range rng.IntN(14) {
			n, next := []int64{-3, 0, 4, 4, 4, 11}[rng.IntN(6)], map[int64]bool{}
			for s := range sums {
				next[s], next[s+n] = true, true
			}
			amounts, sums = append(amounts, n), next
		}
		for target := int64(-20); target < 60; target++ {
			made, err := makes(amounts, target)
			require.True(t, err == nil && made == sums[target], "%d from %v", target, amounts)
		}
	}
}

func TestAnswersAreValidated(t *testing.T) {
	for answer, want := range map[string]string{
		`7`: "7", `"-7"`: "-7", `7.0`: "7", `null`: "0",
		`7.5`: "", `[7]`: "", `"x"`: "", `"inf"`: "", `1e30`: "", ``: "",
	} {
		got, err := newGenerator(schema.Workload{}).Complete(read("k0"), json.RawMessage(answer))
		assert.Equal(t, want, string(got), answer)
		assert.Equal(t, want == "", err != nil, answer)
	}
}

func acknowledge(t *testing.T, g *generator, req workload.Request) {
	_, err := g.Complete(req, nil)
	require.NoError(t, err)
}

func TestAnUnknownAddDoesNotEndTheWaitForAnAcknowledgedOne(t *testing.T) {
	g := newGenerator(schema.Workload{})
	acknowledge(t, g, add("k0", 10))
	acknowledge(t, g, add("k0", 20))
	g.Unknown(add("k0", 25))
	assert.Equal(t, 2, g.Lacks(read("k0"), nil))
	for value, lacks := range map[string]int{"-5": 2, "0": 2, "20": 1, "30": 0, "35": 1, "55": 0, "99": 0} {
		assert.Equal(t, lacks, g.Lacks(read("k0"), []byte(value)), value)
	}
	assert.Len(t, g.Final(), 2)
	g.Unknown(add("k0", 1))
	assert.Len(t, g.Final(), 3, "a new key takes the place of one with unknown adds")
}

func TestAMarkerShowsWhateverOthersWereLostOrRepeated(t *testing.T) {
	g, sums := newGenerator(schema.Workload{}), map[string]int64{}
	for i := range 3 * bitsPerKey {
		_, marker := g.Probe()
		acknowledge(t, g, marker)
		times := []int64{0, 2, 1, 1}[i%4]
		sums[marker.Key] += times * workload.Integer(marker.Value)
		look, _ := g.Probe()
		shows := g.Shows(strconv.AppendInt(nil, sums[look.Key], 10), marker)
		require.Equal(t, times == 1 && look.Key == marker.Key, shows, i)
		require.Less(t, sums[marker.Key], int64(1)<<31)
	}
	assert.Len(t, g.Final(), 2)
}

func TestAHistoryOfZerosIsVacuous(t *testing.T) {
	for line, vacuous := range map[string]bool{"read 0": true, "read null": true, "read -1": false} {
		_, ops := workloadtest.InTurn(t, line)
		assert.Equal(t, vacuous, neverMoved([][]*history.Op{{{Op: ops[0]}}}) != nil, line)
	}
}

func TestTheChartHasTheBoundsAndTheReads(t *testing.T) {
	_, ops := workloadtest.InTurn(t, "add 3", "info add -1", "fail add 9", "read 7")
	lines := chart(nil, ops, ops).Lines
	assert.Equal(t, []workload.Point{{At: 1, Value: 3}, {At: 2, Value: 2}}, lines[0].Points)
	assert.Equal(t, []workload.Point{{At: 0, Value: 3}}, lines[1].Points)
	assert.Equal(t, []workload.Point{{At: 7, Value: 7}}, lines[2].Points)
}

func TestAMarkerShowsSoonAfterAnyLag(t *testing.T) {
	const nodes = 3
	for lag := range 20 {
		g := newGenerator(schema.Workload{})
		var markers []workload.Request
		shown := false
		for second := 0; second <= lag+lag*nodes/bitsPerKey+1 && !shown; second++ {
			for range nodes {
				_, marker := g.Probe()
				acknowledge(t, g, marker)
				markers = append(markers, marker)
			}
			look, _ := g.Probe()
			var seen int64
			for _, marker := range markers[:max(0, len(markers)-lag*nodes)] {
				if marker.Key == look.Key {
					seen += workload.Integer(marker.Value)
				}
			}
			shown = slices.ContainsFunc(markers, func(marker workload.Request) bool {
				return g.Shows(strconv.AppendInt(nil, seen, 10), marker)
			})
			require.False(t, shown && second < lag)
		}
		assert.True(t, shown, "with a lag of %d s", lag)
	}
}
