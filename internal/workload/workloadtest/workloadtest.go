// Package workloadtest writes small histories for the tests of a workload's checks.
package workloadtest

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/judge/evidence"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// Records reads lines of "PROCESS TYPE F VALUE", parted by semicolons, on one key.
func Records(t *testing.T, text string) ([]oracle.Record, []oracle.Op) {
	var history []oracle.Record
	for i, line := range strings.Split(text, ";") {
		words := strings.Fields(line)
		process, _ := strconv.ParseInt(words[0], 10, 64)
		history = append(history, oracle.Record{Index: int64(i), Process: process, Type: oracle.Type(words[1]), F: words[2], Key: "k", Value: []byte(words[3])})
	}
	ops, err := oracle.Pair(history)
	require.NoError(t, err)
	return history, ops
}

// InTurn makes a history of operations that do not overlap, each "F VALUE" on one
// key, after "final", "fail" or "info" if it is that.
func InTurn(t *testing.T, lines ...string) (history []oracle.Record, ops []oracle.Op) {
	t.Helper()
	for _, line := range lines {
		words := strings.Fields(strings.ReplaceAll(line, "'", `"`))
		r := oracle.Record{Index: int64(len(history)), Type: oracle.Invoke, F: words[len(words)-2], Value: json.RawMessage(words[len(words)-1]), Final: words[0] == "final"}
		history = append(history, r)
		if r.Index, r.Type = r.Index+1, oracle.Ok; len(words) > 2 && !r.Final {
			r.Type = oracle.Type(words[0])
		}
		history = append(history, r)
	}
	ops, err := oracle.Pair(history)
	require.NoError(t, err)
	return history, ops
}

// Visit makes an evidence.History of records.
func Visit(history []oracle.Record) func(func(oracle.Record) error) error {
	return func(visit func(oracle.Record) error) (err error) {
		for i := 0; i < len(history) && err == nil; i++ {
			err = visit(history[i])
		}
		return err
	}
}

// Plant plants an anomaly in a copy of a history. It returns what is wrong, and the copy's operations.
func Plant(t *testing.T, c workload.Checks, history []oracle.Record) (says string, ops []oracle.Op) {
	t.Helper()
	each := func(visit func(oracle.Op)) { require.NoError(t, evidence.History(Visit(history)).Ops(visit)) }
	planted := c.Plant(each, prng.New(1, "test", 0))
	history = slices.Clone(history)
	for at := range history {
		planted.Apply(&history[at])
	}
	ops, err := oracle.Pair(history)
	require.NoError(t, err)
	return planted.Says, ops
}

// Plants holds that a good history is no witness, that its first operation alone gives
// no place for an anomaly, and that what is planted in all of it is confirmed.
func Plants(t *testing.T, c workload.Checks, says string, lines ...string) {
	t.Helper()
	history, ops := InTurn(t, lines...)
	require.Error(t, c.Confirm(ops, ops))
	said, _ := Plant(t, c, history[:2])
	require.Empty(t, said)
	said, ops = Plant(t, c, history)
	require.Contains(t, said, says)
	require.NoError(t, c.Confirm(ops, ops))
}
