package lock

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/workloadtest"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// inTurn reads operations of "PROCESS TYPE F VALUE" that do not overlap, and are a second apart.
func inTurn(t *testing.T, text string) []oracle.Op {
	var lines []string
	for line := range strings.SplitSeq(text, ";") {
		w := strings.Fields(line)
		lines = append(lines, strings.Join([]string{w[0], "invoke", w[2], w[3]}, " "), line)
	}
	_, ops := workloadtest.Records(t, strings.Join(lines, ";"))
	for i := range ops {
		ops[i].Start, ops[i].End = int64(i)*1e9, int64(i)*1e9
	}
	return ops
}

func TestAWitnessHoldsOnlyWhereItIsWrong(t *testing.T) {
	leases := []time.Duration{0, 2 * time.Second, time.Second}
	for text, holdsAt := range map[string]int{
		"0 ok acquire null; 1 ok acquire null":                      2,
		"0 ok acquire null; 1 fail release null; 2 ok acquire null": 1,
		"0 ok acquire 1; 1 ok release 9; 2 ok acquire 2":            1,
		"0 ok acquire null; 0 fail release null; 1 ok acquire null": 1,
		"0 ok acquire null; 1 info release null; 2 ok acquire null": 0,
		"0 ok acquire 1; 1 ok release 1; 2 ok acquire 2":            0,
		"0 ok acquire 1; 0 ok acquire 2":                            2,
		"0 ok acquire null; 0 ok acquire null":                      2,
		"0 ok acquire 1; 0 fail release 1; 0 ok acquire 2":          0,
		"0 info acquire null; 1 ok acquire null":                    0,
		"0 ok acquire 1; 0 ok release 1; 0 ok acquire 1":            3,
		`0 ok acquire "10"; 0 ok release 10; 1 ok acquire 9`:        3,
	} {
		ops := inTurn(t, text)
		for i, lease := range leases {
			assert.Equal(t, i < holdsAt, rules{lease}.confirm(ops, ops) == nil, "%s, with a lease of %s", text, lease)
		}
	}
}

func TestATokenIsRenewedOnlyWithinItsLease(t *testing.T) {
	ops := inTurn(t, "0 ok acquire 1; 0 ok acquire 1")
	assert.Error(t, rules{}.confirm(ops, ops))
	assert.Error(t, rules{2 * time.Second}.confirm(ops, ops))
	assert.NoError(t, rules{time.Second}.confirm(ops, ops))
}

func TestOneHoldIsNoPlaceForAnAnomaly(t *testing.T) {
	all, _ := workloadtest.InTurn(t, "acquire null", "release null")
	says, _ := workloadtest.Plant(t, Type.Checks(nil), all)
	assert.Empty(t, says)
}

func TestAHistoryWithNoContentionIsVacuous(t *testing.T) {
	for text, vacuous := range map[string]bool{
		"0 ok acquire 1; 0 ok release 1; 1 ok acquire 2":          false,
		"0 ok acquire null; 0 ok release null; 1 ok acquire null": true,
		"0 ok acquire 1; 0 fail acquire null":                     true,
		"0 ok acquire 1; 1 info acquire null":                     true,
		"0 ok acquire 1; 1 fail acquire null":                     false,
	} {
		var ops []*history.Op
		for _, op := range inTurn(t, text) {
			ops = append(ops, &history.Op{Op: op})
		}
		assert.Equal(t, vacuous, uncontended([][]*history.Op{ops}) != nil, text)
	}
}

func TestTheChartShowsTheHoldersOrElseTheTokens(t *testing.T) {
	for text, want := range map[string][]workload.Point{
		"0 ok acquire 5; 1 ok acquire 6; 0 ok release 5": {{At: 1, Value: 1}, {At: 3, Value: 2}, {At: 4, Value: 1}},
		"0 ok acquire 6; 0 ok release 6; 1 ok acquire 5": {{At: 1, Value: 6}, {At: 5, Value: 5}},
	} {
		ops := inTurn(t, text)
		assert.Equal(t, want, Type.Chart(nil, ops, ops).Lines[0].Points, text)
	}
}

func TestAnswersAreValidated(t *testing.T) {
	const large = "18446744073709551616"
	for answer, want := range map[string]string{
		`7`: `7`, `"007"`: `"007"`, large: large, `null`: null, ``: null, `"abc"`: "", `1.5`: "", `true`: "", `""`: "",
	} {
		got, err := new(generator).Complete(Acquire.On("k0", nil), json.RawMessage(answer))
		assert.Equal(t, want, string(got), answer)
		assert.Equal(t, want == "", err != nil, answer)
	}
	_, err := leaseOption.Read("0s")
	assert.ErrorContains(t, err, "more than 0s")
}

func start(lease time.Duration) (*generator, *prng.Stream) {
	return newGenerator(schema.Workload{Clients: 12, Keys: 1}, lease), prng.New(1, "test", 0)
}

func TestAGrantIsReleasedByItsOwnerWithinTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, rng := start(time.Second)
		var holds []time.Duration
		owners := map[string]bool{}
		for i := range 400 {
			reader := i%2 == 0
			req := g.Next(rng, reader)
			next, hold, ok := g.Then(rng, req, oracle.Ok, []byte("7"))
			require.True(t, ok)
			want := workload.Request{Operation: Release, Key: req.Key, Value: []byte("7"), Owner: req.Owner}
			require.Equal(t, want, next)
			require.False(t, reader && hold > briefHold || owners[req.Owner])
			_, _, ok = g.Then(rng, next, oracle.Ok, nil)
			require.False(t, ok)
			holds, owners[req.Owner] = append(holds, hold), true
		}
		assert.InDelta(t, 600*time.Millisecond, slices.Max(holds), float64(150*time.Millisecond))
		assert.Empty(t, g.turns)
	})
}

func TestOnlyAReleaseThatCanFreeNoOtherHolderIsRepeated(t *testing.T) {
	for _, c := range []struct {
		token string
		ended oracle.Type
		lease time.Duration
		sent  int
	}{
		{"7", oracle.Info, time.Millisecond, mostReleases},
		{null, oracle.Fail, 0, mostReleases},
		{null, oracle.Fail, time.Millisecond, 1},
		{null, oracle.Info, 0, 1},
	} {
		g, rng := start(c.lease)
		req, _, more := g.Then(rng, g.Write("k0"), oracle.Ok, []byte(c.token))
		sent := 0
		for ; more; sent++ {
			req, _, more = g.Then(rng, req, c.ended, nil)
		}
		assert.Equal(t, c.sent, sent, c)
		assert.NotEqual(t, "k0", g.Write("k0").Key, "a key in doubt may be held for ever")
		assert.NotEqual(t, "k0", g.Final()[0].Key)
	}
}

func TestOnlyAKeyThatSeemsStuckIsRetired(t *testing.T) {
	g, rng := start(0)
	k := g.keys.active[0]
	acquire := func(ended oracle.Type, times int) (next workload.Request) {
		for range times {
			next, _, _ = g.Then(rng, g.begin(k, brief), ended, []byte("1"))
		}
		return next
	}
	acquire(oracle.Fail, 10)
	held := acquire(oracle.Ok, 1)
	acquire(oracle.Info, 10)
	g.Then(rng, held, oracle.Ok, nil)
	assert.Contains(t, g.keys.active, k)
	acquire(oracle.Fail, mostMisses)
	assert.NotContains(t, g.keys.active, k)
	assert.Equal(t, []*key{k}, g.keys.retired)
}

func TestEachProbeHasItsOwnKeyAndIsReleasedAtOnce(t *testing.T) {
	g, rng := start(0)
	read, write := g.Probe()
	assert.NotEqual(t, read.Key, write.Key)
	next, hold, ok := g.Then(rng, read, oracle.Ok, []byte("7"))
	assert.True(t, ok && hold == 0 && next.Operation == Release && next.Key == read.Key)
	_, _, ok = g.Then(rng, next, oracle.Ok, nil)
	assert.False(t, ok)
}

func TestAKeyIsInDoubtUntilItsLeaseHasRunOut(t *testing.T) {
	for lease, free := range map[time.Duration]bool{0: false, time.Second: true, time.Minute: false} {
		synctest.Test(t, func(t *testing.T) {
			g, rng := start(lease)
			req := g.Write("k0")
			g.Then(rng, req, oracle.Fail, nil)
			// A standby is asked the same.
			g.Then(rng, req, oracle.Info, nil)
			time.Sleep(2 * time.Second)
			assert.Equal(t, lease, g.Expire())
			assert.Equal(t, free, g.Final()[0].Key == "k0", lease)
			assert.Equal(t, free, g.Write("k0").Key == "k0", lease)
		})
	}
}
