package log

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func fresh() *generator { return Type.New(schema.Workload{Keys: 1, Mix: Type.Mix}, nil).(*generator) }

func complete(t *testing.T, g *generator, req workload.Request, answer string) json.RawMessage {
	t.Helper()
	value, err := g.Complete(req, json.RawMessage(answer))
	require.NoError(t, err)
	return value
}

func TestAnswersAreHeldToTheirShapeAlone(t *testing.T) {
	for f, cases := range map[workload.Operation]map[string]string{
		Send: {
			`3`: "3", `"3"`: "3", `9007199254740992`: "9007199254740992", `9007199254740993`: "",
			`-1`: "", `1.5`: "", `null`: "", ``: "",
		},
		Poll: {
			`[[3, "7"], ["1", -7]]`: "[[3,7],[1,-7]]", `null`: "[]", `[7]`: "", `[[1]]`: "", `[[1,2,3]]`: "",
			`[[-1,7]]`: "", `[[1,null]]`: "", `[[1,"x"]]`: "", `{}`: "", ``: "",
		},
	} {
		for answer, want := range cases {
			got, err := fresh().Complete(f.On("k0", number(2)), json.RawMessage(answer))
			require.Equal(t, want, string(got), answer)
			require.Equal(t, want == "", err != nil, answer)
		}
	}
}

func TestPollsMostlyFollowTheTailAndSometimesReread(t *testing.T) {
	g, rng, asked := fresh(), prng.New(1, "test", 0), map[int64]int{}
	complete(t, g, fromStart("k0"), "[[1000,1],[1005,2]]")
	for range 400 {
		asked[g.toPoll(rng, "k0")]++
	}
	require.Len(t, asked, 4)
	require.Greater(t, asked[1006], 200)
	require.Positive(t, asked[0]*asked[1000]*asked[1005])
}

func TestAFinalReadGoesOnToAnEmptyPageButNotForEver(t *testing.T) {
	g := fresh()
	next, more := g.Page(fromStart("k0"), complete(t, g, fromStart("k0"), "[[3,1],[9,2]]"))
	require.True(t, more)
	require.Equal(t, Poll.On("k0", number(10)), next)
	for _, last := range []string{"[]", "[[3,1],[9,2]]"} {
		_, more = g.Page(next, complete(t, g, next, last))
		require.False(t, more, last)
	}
	pages := 0
	for more = true; more; pages++ {
		next, more = g.Page(next, complete(t, g, next, fmt.Sprintf("[[%s,1]]", next.Value)))
		require.Less(t, pages, mostCopies)
	}
}

func TestAFinalReadOwesWhatWasAcknowledgedOrPolled(t *testing.T) {
	g := fresh()
	complete(t, g, g.Write("k0"), "4")
	complete(t, g, fromStart("k0"), "[[2,9],[4,1]]")
	for pages, lacks := range map[string]int{"": 2, "[[]]": 2, "[[[2,9]],[]]": 1, "[[[2,9]],[[4,1],[5,3]],[]]": 0} {
		require.Equal(t, lacks, g.Lacks(fromStart("k0"), json.RawMessage(pages)), pages)
	}
	require.True(t, g.Shows([]byte("[[[2,9]],[[4,1]],[]]"), Send.On("k0", number(1))))
	require.False(t, g.Shows([]byte("[[[2,9]],[[4,1]],[]]"), Send.On("k0", number(4))))
}

func TestOnlyAPollWithARecordCountsTowardsTheFloor(t *testing.T) {
	for page, counts := range map[string]bool{"[]": false, "[[0,1]]": true} {
		require.Equal(t, counts, recordsPolled.Counts(oracle.Record{Type: oracle.Ok, F: "poll", Value: []byte(page)}))
	}
}
