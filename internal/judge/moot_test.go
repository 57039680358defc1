package judge

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

func TestAnOptionThatCouldNotFailIsWarnedOf(t *testing.T) {
	world := func(client, options string) schema.World {
		return schema.World{
			Client: schema.Client{Type: client}, Workload: schema.Workload{Type: "set"},
			Oracles: []schema.Oracle{{Name: "set", Options: []byte(options)}},
		}
	}
	notes := mootOptions(world("redis", `{"duplicates":"forbid"}`))
	require.Len(t, notes, 1)
	require.True(t, notes[0].Warning)
	require.Contains(t, notes[0].Text, "with the redis client, duplicates: forbid could never fail")
	require.Empty(t, mootOptions(world("http", `{"duplicates":"forbid"}`)))
	require.Empty(t, mootOptions(world("redis", `{"seen":"stays"}`)))
}
