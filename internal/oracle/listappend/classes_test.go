package listappend_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/listappend"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/pkg/oracle"
)

// The anomalies, each on keys of its own, in the form that sample.Transactions reads.
const (
	writeSkew   = "1 [:r :a []] [:append :b 1] | 2 [:r :b []] [:append :a 1];"
	staleRead   = "1 [:append :c 1]; 2 [:r :c []];"
	ownStale    = "1 [:append :d 1]; 1 [:r :d []];"
	abortedRead = "1 fail [:append :e 1]; 2 [:append :e 2]; 3 [:r :e [1]];"
	lostUpdate  = "1 [:r :f []] [:append :f 1] | 2 [:r :f []] [:append :f 2];"
	longFork    = "1 [:append :g 1] | 2 [:append :h 1] | 3 [:r :g [1]] [:r :h []] | 4 [:r :g []] [:r :h [1]];"
	readSkew    = "1 [:append :i 1] [:append :j 1] | 2 [:r :i []] [:r :j [1]];"
	writeCycle  = "1 [:append :k 1] [:append :l 1] | 2 [:append :k 2] [:append :l 2]; 3 [:r :k [1 2]] [:r :l [2 1]];"
	circular    = "1 [:append :m 1] [:r :n [1]] | 2 [:append :n 1] [:r :m [1]];"
	// garbled has five anomalies on one key.
	garbled = "1 [:append :o 1] [:append :o 2] | 2 [:append :o 3] | 3 [:r :o [1 2 2 9]] | 4 [:r :o [1]]" +
		"| 5 [:r :o [1 2 3]] | 6 [:r :o [3]] | 7 [:append :o 4] [:r :o [1 2]];"
)

func judge(t *testing.T, level consistency.Level, steps int64, text string) (oracle.Finding, string) {
	f, err := listappend.Check(sample.Transactions(text), level, steps)
	require.NoError(t, err)
	classes := f.Class
	for _, a := range f.Others {
		classes += " " + a.Class
	}
	return f, classes
}

func TestEachClassThatTheLevelForbidsIsListed(t *testing.T) {
	const all = writeSkew + ownStale + abortedRead + longFork + readSkew + writeCycle + circular
	for _, c := range []struct {
		level         consistency.Level
		history, want string
	}{
		{consistency.ReadUncommitted, all, "G0"},
		{consistency.ReadCommitted, all, "G1a G0 G1c"},
		{consistency.SnapshotIsolation, all, "G1a G0 G1c G-single G-nonadjacent"},
		{consistency.StrongSessionSnapshotIsolation, all, "G1a G0 G1c G-single G-nonadjacent G-single-process"},
		{consistency.StrongSnapshotIsolation, all, "G1a G0 G1c G-single G-nonadjacent G-single-realtime"},
		{consistency.RepeatableRead, all, "G1a G0 G1c G-single G-nonadjacent G2-item"},
		{consistency.StrongSessionSerializable, writeSkew + ownStale, "G2-item G-single-process"},
		{consistency.StrongSessionSerializable, staleRead, ""},
		{consistency.StrongSessionSerializable, "1 [:append :x 1]; 1 info [:r :y nil]; 1 [:r :x []]", ""},
		{consistency.StrongSessionSerializable, "1 [:append :x 1]; 1 fail [:r :y nil]; 1 [:r :x []]",
			"G-single-process"},
		{consistency.StrictSerializable, writeSkew + staleRead, "G2-item G-single-realtime"},
		{consistency.StrictSerializable, staleRead + lostUpdate, "G-single G-single-realtime"},
		{consistency.ReadCommitted, garbled, "duplicate-elements unwritten-value G1b internal incompatible-order"},
		{consistency.ReadUncommitted, garbled, "duplicate-elements unwritten-value"},
		// A wrong read has one name, though it is also out of date.
		{consistency.StrictSerializable, abortedRead, "G1a"},
		{consistency.StrictSerializable, strings.Replace(readSkew, "|", ";", 1), "G-single"},
	} {
		_, classes := judge(t, c.level, 1e6, c.history)
		require.Equal(t, c.want, classes, "%s: %s", c.level, c.history)
	}
}

func TestRunningOutOfStepsLeavesAViolationStanding(t *testing.T) {
	const needsSearch = "1 [:r :x []] [:append :y 1] [:append :z 1] | 2 [:r :y []] [:append :x 1] [:append :z 2];"
	f, _ := judge(t, consistency.SnapshotIsolation, 1, needsSearch)
	require.Equal(t, oracle.Limit, f.Status)
	_, classes := judge(t, consistency.SnapshotIsolation, 1, needsSearch+abortedRead)
	require.Equal(t, "G1a", classes)
	_, classes = judge(t, consistency.SnapshotIsolation, 1e6, needsSearch+abortedRead)
	require.Equal(t, "G1a G-single", classes)
}

func TestReadUncommittedTellsWhatItLetPass(t *testing.T) {
	f, _ := judge(t, consistency.ReadUncommitted, 1e6, abortedRead)
	require.Equal(t, oracle.OK, f.Status)
	require.Contains(t, fmt.Sprint(f.Tolerated),
		"G1a, which read-uncommitted allows. For example: #4 read key e as [1].")
}
