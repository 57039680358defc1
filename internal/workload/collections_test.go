package workload

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/pkg/schema"
)

func TestFinalReadsCoverEveryKeyAndReadersNeverWrite(t *testing.T) {
	for _, kind := range types {
		g, rng, used := kind.New(schema.Workload{Keys: 2, Mix: kind.Mix}), prng.New(1, "test", 0), map[string]bool{}
		for i := range 2000 {
			req := g.Next(rng, i%4 == 0)
			reads, writes := kind.Access(req.F, req.Key, req.Value)
			require.False(t, i%4 == 0 && len(writes) > 0)
			for _, key := range append(reads, writes...) {
				used[key] = true
			}
			if i == 1000 {
				g.Retire()
			}
		}
		require.Greater(t, len(used), 2)
		for _, req := range g.Final() {
			reads, _ := kind.Access(req.F, req.Key, req.Value)
			delete(used, reads[0])
		}
		require.Empty(t, used, kind.Name)
	}
}

func TestAnswersAreValidated(t *testing.T) {
	check := func(kind Type, req client.Request, cases map[string]string) {
		for answer, want := range cases {
			got, err := kind.New(schema.Workload{Keys: 1}).Complete(req, json.RawMessage(answer))
			require.Equal(t, want, string(got), answer)
			require.Equal(t, want == "", err != nil, answer)
		}
	}
	check(set, client.Request{F: "read", Key: "k0"}, map[string]string{
		`[3, "1"]`: "[1,3]", `null`: "[]", `7`: "", `[1.5]`: "", `[null]`: "", `["x"]`: "", ``: "",
	})
	check(listAppend, client.Request{F: client.FTxn, Value: json.RawMessage(`[["append","k0",4],["r","k1",null]]`)}, map[string]string{
		`[["append", "k0", 4], ["r", "k1", [2, 1]]]`: `[["append","k0",4],["r","k1",[2,1]]]`,
		`[["append","k0",4],["r","k1",null]]`:        `[["append","k0",4],["r","k1",[]]]`,
		`[["append","k0",5],["r","k1",[]]]`:          "",
		`[["append","k0",4],["r","k2",[]]]`:          "",
		`[["append","k0",4],["r","k1",3]]`:           "",
		`[["append","k0",4]]`:                        "",
		`null`:                                       "",
	})
}
