package bank

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	bankoracle "github.com/thesis/thesis/internal/oracle/bank"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/workloadtest"
	"github.com/thesis/thesis/pkg/oracle"
)

// world is a simulated bank under the generator's load. It is healthy and under a fault by turns.
type world struct {
	seed    int64
	options string
	// Each of the faults, and each healthy time around them, lasts for so many steps. An operation takes three.
	faults, steps int
	// unknown gives the percentage of a client's transfers that have no answer under a fault. Half of them happen.
	unknown func(client int) int
	// steady is the percentage of all transfers, at any time, that have no answer.
	steady int
	// bug befalls one transfer just before the last fault: it is applied so many more times than it should be.
	bug int64
	// racy checks the funds when a transfer is sent, and not when it is applied.
	racy bool
}

func everyClient(percent int) func(int) int { return func(int) int { return percent } }

func oneNode(client int) int { return 100 * (1 - min(client%3, 1)) }

func (w world) run(t *testing.T) (records []oracle.Record) {
	type client struct {
		rng           *prng.Stream
		req           workload.Request
		move          Move
		outcome       oracle.Type
		value         []byte
		funded, began bool
	}
	r := rulesOf([]byte(w.options))
	g, balances, rng := newGenerator(Type.Mix, r), r.opening(), prng.New(w.seed, "world", 0)
	record := func(process int, kind oracle.Type, f string, value []byte, final bool) {
		records = append(records, oracle.Record{
			Index: int64(len(records)), Process: int64(process), Type: kind, F: f, Value: value, Final: final,
		})
	}
	clients := make([]client, 12)
	for i := range clients {
		clients[i].rng = prng.New(w.seed, "client", i)
	}
	end := (2*w.faults + 1) * w.steps
	for step := 0; step < end || slices.ContainsFunc(clients, func(c client) bool { return c.began }); step++ {
		if step%w.steps == 0 {
			g.Freeze(nil)
		}
		i := rng.IntN(len(clients))
		c := &clients[i]
		m := &c.move
		switch {
		case !c.began && step < end:
			c.req, c.outcome, c.began = g.Next(c.rng, i < 3), "", true
			*m = MoveOf(c.req.Value)
			c.funded = balances[m.From] >= m.Amount
			record(i, oracle.Invoke, c.req.F, c.req.Value, false)
		case !c.began:
		case c.outcome == "" && c.req.Operation == Read:
			c.outcome, c.value = oracle.Ok, sample.JSON(balances)
		case c.outcome == "":
			times := int64(1)
			c.outcome, c.value = oracle.Ok, c.req.Value
			if w.racy && !c.funded || !w.racy && balances[m.From] < m.Amount {
				c.outcome, times = oracle.Fail, 0
			}
			faulty := step < end && step/w.steps%2 == 1
			if faulty && rng.IntN(100) < w.unknown(i) || w.steady > 0 && rng.IntN(100) < w.steady {
				c.outcome, times = oracle.Info, times*int64(rng.IntN(2))
			} else if step >= end-2*w.steps-5*len(clients) && times == 1 && balances[m.From] >= (1+w.bug)*m.Amount {
				times, w.bug = 1+w.bug, 0
			}
			balances[m.From] -= times * m.Amount
			balances[m.To] += times * m.Amount
		default:
			if c.began = false; c.outcome == oracle.Ok {
				_, err := g.Complete(c.req, c.value)
				require.NoError(t, err)
			}
			g.Then(c.rng, c.req, c.outcome, c.value)
			record(i, c.outcome, c.req.F, c.value, false)
		}
	}
	record(0, oracle.Invoke, Read.F, nil, true)
	record(0, oracle.Ok, Read.F, sample.JSON(balances), true)
	return records
}

// judge asks the oracle about a world's history, and confirms a witness.
func judge(t *testing.T, options string, records []oracle.Record) oracle.Finding {
	req := oracle.Request{World: "a world", History: filepath.Join(t.TempDir(), "history"), Complete: true}
	require.NoError(t, os.WriteFile(req.History, sample.Lines(records), 0o600))
	ask, err := bankoracle.Oracle.Build(json.RawMessage(options))
	require.NoError(t, err)
	f, err := ask(req)
	require.NoError(t, err)
	if f.Status == oracle.Violation {
		ops, err := oracle.Pair(records)
		require.NoError(t, err)
		require.NoError(t, Type.Checks([]byte(options)).Confirm(f.Witness.Ops, ops), f.Message)
	}
	return f
}

func count(records []oracle.Record, outcome oracle.Type) (n int) {
	for _, r := range records {
		if r.F == Transfer.F && r.Type == outcome {
			n++
		}
	}
	return n
}

func TestHundredsOfUnknownTransfersHideNoBugAndCostNoPass(t *testing.T) {
	for name, unknown := range map[string]func(int) int{
		"an outage": everyClient(100), "one node": oneNode, "a flaky proxy": everyClient(50),
	} {
		w := world{seed: 1, faults: 2, steps: 1500, unknown: unknown}
		records := w.run(t)
		require.Greater(t, count(records, oracle.Info), 150, name)
		require.Greater(t, count(records, oracle.Ok), 3*count(records, oracle.Fail)/2, "most transfers succeed")
		f := judge(t, "", records)
		require.Equal(t, oracle.OK, f.Status, "%s: %s", name, f.Message)

		says, planted := workloadtest.Plant(t, Type.Checks(nil), records)
		require.Contains(t, says, "a final read lacks the acknowledged transfer of", name)
		records[len(records)-1].Value = planted[len(planted)-1].Value
		require.Equal(t, bankoracle.WrongBalances, judge(t, "", records).Class, name)

		for _, w.bug = range []int64{-1, 1} {
			require.Equal(t, bankoracle.WrongBalances, judge(t, "", w.run(t)).Class, name)
		}
	}
}

func TestALowSteadyRateOfUnknownTransfersLeavesMostOfThemVaried(t *testing.T) {
	varied, all := 0, 0
	for seed := range int64(5) {
		records := world{seed: seed, steps: 2400, steady: 5}.run(t)
		require.Equal(t, oracle.OK, judge(t, "", records).Status)
		for _, r := range records {
			if r.F == Transfer.F && r.Type == oracle.Ok && MoveOf(r.Value).Amount != defaultBalance/3 {
				varied++
			}
		}
		all += count(records, oracle.Ok)
	}
	require.Greater(t, 100*varied/all, 50)
}

func TestARaceToDebitShowsAsAnOverdraft(t *testing.T) {
	records := world{seed: 1, steps: 600, racy: true}.run(t)
	require.Equal(t, bankoracle.NegativeBalance, judge(t, "", records).Class)
	require.Equal(t, oracle.OK, judge(t, `{"negative":"allow"}`, records).Status)
}

func TestTheSmallestAndLargestBanksPass(t *testing.T) {
	for _, options := range []string{
		`{"accounts":2,"balance":1}`, `{"accounts":3}`, `{"accounts":100}`, `{"balance":1000000000}`,
	} {
		f := judge(t, options, world{seed: 1, options: options, steps: 600}.run(t))
		require.Equal(t, oracle.OK, f.Status, "%s: %s", options, f.Message)
	}
}
