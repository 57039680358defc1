package shard

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/pkg/schema"
)

func TestAPartIsReadOrRefusedWithItsMistake(t *testing.T) {
	var p Part
	require.Empty(t, p.String())
	require.NoError(t, p.Set("3/4"))
	require.Equal(t, "3/4", p.String())
	require.ErrorContains(t, p.Set("4/4"), "the last of 4 is 3/4")
	for _, text := range []string{"", "1", "0/0", "-1/4", "a/4", "1/2/3", "0/10001"} {
		require.ErrorContains(t, p.Set(text), "it must be I/N", text)
	}
}

func TestThePartsOfABatchHoldEachWorldOnceUnderItsOwnName(t *testing.T) {
	b := Batch{Test: &run.Test{Profile: &project.Profile{}}}
	for seed := range int64(5) {
		b.Worlds = append(b.Worlds, schema.World{Seed: seed})
	}
	whole, err := b.Plan()
	require.NoError(t, err)
	require.Len(t, whole.Worlds, 5)
	for count := 1; count <= 7; count++ {
		var all []PlannedWorld
		for index := range count {
			b.Part = Part{index, count}
			part, err := b.Plan()
			require.NoError(t, err)
			require.Equal(t, part.Shard.Size(), b.Part.Size(5))
			for _, w := range part.Worlds {
				require.True(t, part.Shard.Owns(w.Name), "%s in %s", w.Name, b.Part)
			}
			all = append(all, part.Worlds...)
		}
		require.ElementsMatch(t, whole.Worlds, all)
	}
}

func TestARunHasTheProfilesBudgetUnlessItIsGivenOne(t *testing.T) {
	test := &run.Test{Profile: &project.Profile{}}
	test.Profile.Budget = project.Duration(time.Hour)
	require.Equal(t, time.Hour, Runner{}.BudgetOf(test))
	require.Equal(t, time.Second, Runner{Budget: time.Second}.BudgetOf(test))
}

func TestOnlyAFailStandsWithoutItsBundle(t *testing.T) {
	for _, v := range []schema.Verdict{schema.Pass, schema.Fail, schema.Inconclusive, schema.BudgetExhausted} {
		e := Ended{Sealed: &run.Sealed{RunVerdict: schema.RunVerdict{Verdict: v}}}
		require.True(t, e.Stands())
		e.SealErr = errors.New("the disk is full")
		require.Equal(t, v == schema.Fail, e.Stands())
	}
}
