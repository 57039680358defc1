package rwregister_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/rwregister"
	"github.com/thesis/thesis/internal/oracle/sample"
	workload "github.com/thesis/thesis/internal/workload/rwregister"
	"github.com/thesis/thesis/pkg/oracle"
)

// The anomalies, each on keys of its own, in the form that sample.Transactions reads. In the last
// five, no transaction reads what it replaces, so only a search can find them.
const (
	unwritten  = "1 [:r :a 7];"
	circle     = "1 [:r :b 2] [:w :b 1] | 2 [:r :b 1] [:w :b 2];"
	writeCycle = "1 [:w :c 1] [:r :d 2] [:w :d 1] | 2 [:w :d 2] [:r :c 1] [:w :c 2];"
	aborted    = "1 fail [:w :e 1]; 2 [:w :e 2]; 3 [:r :e 1];"
	halfDone   = "1 [:w :f 1] [:w :f 2]; 2 [:r :f 1];"
	future     = "1 [:r :g 1] [:w :g 1];"
	circular   = "1 [:w :h 1] [:r :i 1] | 2 [:w :i 1] [:r :h 1];"
	internal   = "1 [:w :j 1] [:r :j nil];"
	lostUpdate = "1 [:w :k 1]; 1 [:r :k 1] [:w :k 2] | 2 [:r :k 1] [:w :k 3];"
	readSkew   = "1 [:w :l 1] [:w :m 1]; 1 [:w :l 2] [:w :m 2] | 2 [:r :l 1] [:r :m 2];"
	longFork   = "1 [:w :n 1] [:w :o 1] [:w :p 1]; 1 [:r :p 1] [:w :n 2] | 2 [:r :p 1] [:w :o 2]" +
		"| 3 [:r :n 2] [:r :o 1] | 4 [:r :n 1] [:r :o 2];"
	writeSkew = "1 [:w :q 1] [:w :r 1]; 1 [:r :q 1] [:w :r 2] | 2 [:r :r 1] [:w :q 2];"
	staleRead = "1 [:w :s 1]; 2 [:w :s 2]; 3 [:r :s 1];"
	ownStale  = "1 [:w :t 1]; 1 [:w :t 2]; 1 [:r :t 1];"

	everything = unwritten + circle + writeCycle + aborted + halfDone + future + circular + internal + lostUpdate +
		readSkew + longFork + writeSkew + staleRead + ownStale
)

func TestEachClassThatTheLevelForbidsIsListed(t *testing.T) {
	const (
		uncommitted = "unwritten-value cyclic-versions G0"
		committed   = uncommitted + " G1a G1b future-read G1c"
		snapshot    = committed + " internal lost-update G-single G-nonadjacent"
	)
	for level, want := range map[consistency.Level]string{
		consistency.ReadUncommitted:                uncommitted,
		consistency.ReadCommitted:                  committed,
		consistency.SnapshotIsolation:              snapshot,
		consistency.StrongSessionSnapshotIsolation: snapshot + " G-single-process",
		consistency.StrongSnapshotIsolation:        snapshot + " G-single-realtime",
		consistency.RepeatableRead:                 snapshot + " G2-item",
		consistency.Serializable:                   snapshot + " G2-item",
		consistency.StrongSessionSerializable:      snapshot + " G2-item G-single-process",
		consistency.StrictSerializable:             snapshot + " G2-item G-single-realtime",
	} {
		_, classes := judge(t, level, 1e7, sample.Transactions(everything))
		require.ElementsMatch(t, strings.Fields(want), classes, level.String())
		for _, class := range classes {
			require.NotEmpty(t, workload.Type.Anomalies[class].Meaning, class)
		}
	}
}

func TestAnAnomalyHasOneName(t *testing.T) {
	for text, want := range map[string]string{
		aborted: "G1a", halfDone: "G1b", lostUpdate: "lost-update", readSkew: "G-single", longFork: "G-nonadjacent",
		writeSkew: "G2-item", staleRead: "G-single-realtime", circle: "cyclic-versions",
		"1 [:r :x 1]; 2 [:w :x 1]": "G1c-realtime",
	} {
		_, classes := judge(t, consistency.StrictSerializable, 1e7, sample.Transactions(text))
		require.Equal(t, []string{want}, classes, text)
	}
}

func TestAStaleReadIsShownWithNoMoreThanItNeeds(t *testing.T) {
	text := "1 [:w :s 1]; 4 [:r :s 1] [:w :x 1]; 2 [:r :x 1] [:w :s 2]; 4 [:r :s 2] [:w :y 1]; 3 [:r :s 1]"
	f, _ := judge(t, consistency.StrictSerializable, 1e7, sample.Transactions(text))
	require.Len(t, f.Witness.Ops, 3)
	require.Contains(t, string(sample.JSON(f.Witness.Steps)), "#8 read key s as 1, before #4 wrote 2")
}

func TestALongRunOfReplacementsStaysOutOfTheWitness(t *testing.T) {
	text := "1 [:w :x 0];"
	for n := 1; n < 2000; n++ {
		if n != 1000 {
			text += fmt.Sprintf("1 [:r :x %d] [:w :x %d];", n-1, n)
		} else {
			text += "1 [:w :x 1000];"
		}
	}
	f, _ := judge(t, consistency.StrictSerializable, 1e8, sample.Transactions(text+"2 [:r :x 999]"))
	require.Len(t, f.Witness.Ops, 3)
}

func TestAWeakLevelTellsWhatItLetPass(t *testing.T) {
	f, _ := judge(t, consistency.ReadUncommitted, 1e7, sample.Transactions(aborted+internal+lostUpdate))
	require.Equal(t, oracle.OK, f.Status)
	require.Regexp(t, "G1a, which read-uncommitted allows.*internal, which.*lost-update, which",
		fmt.Sprint(f.Tolerated))
}

func TestAValueThatIsReadNeedsOneWriter(t *testing.T) {
	for text, want := range map[string]string{
		"1 [:w :x 1]; 2 [:w :x 1]; 3 [:r :x 1]":      "line 3: 1 is written to key x here and at line 1",
		"1 [:w :x 1]; 2 info [:w :x 1]; 3 [:r :x 1]": "line 3: 1 is written to key x here and at line 1",
		"1 [:w :x nil]; 2 [:r :x nil]":               "line 1: null is written to key x here and read at line 3",
		"1 [:append :x 1]":                           "line 1: a step of a transaction is [w key value] or",
		"1 [:w :x]":                                  "line 1: a step of a transaction is",

		"1 [:w :x 1]; 2 [:w :x 1]; 2 [:w :x 2]; 3 [:r :x 2]": "",
		"1 fail [:w :x 1]; 2 [:w :x 1]; 3 [:r :x 1]":         "",
		"1 [:w :x 1] [:w :x 2] [:w :x 1]; 3 [:r :x 1]":       "",
		"1 [:w :x 1] [:w :y 1]; 3 [:r :x 1] [:r :y 1]":       "",
	} {
		f, err := rwregister.Check(sample.Transactions(text), consistency.StrictSerializable, 1e7)
		if want != "" {
			require.ErrorContains(t, err, want)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, oracle.OK, f.Status, text)
	}
}

func TestKeysBeginAsZeroOnlyIfNothingSaysOtherwise(t *testing.T) {
	for text, want := range map[string]string{
		"1 [:r :x 0]; 2 [:w :x 1]; 3 [:r :x 1] [:r :y 0]": "initial-zero",
		"2 [:w :x 1]; 3 [:r :x 0]":                        "G-single-realtime",
		"1 [:r :x 0] [:r :y nil]":                         "unwritten-value",
		"1 [:r :x 0] [:w :y 0]":                           "unwritten-value",
	} {
		f, classes := judge(t, consistency.StrictSerializable, 1e7, sample.Transactions(text))
		require.Contains(t, fmt.Sprint(classes, f.Tolerated), want, text)
	}
}
