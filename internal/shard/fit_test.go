package shard

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/judge/evidence"
	"github.com/thesis/thesis/pkg/oracle"
)

func TestNoOperationOfALongHistoryIsShorterThanTheLeast(t *testing.T) {
	// All but the first 2% of such a history has a higher index, and a later time.
	shortest := oracle.Record{
		Index: evidence.MaxHistory / leastOperation / 25, Time: 1e8,
		F: "add", Key: "k0", Value: []byte("1000"), Node: "a",
	}
	size := 0
	for _, shortest.Type = range []oracle.Type{oracle.Invoke, oracle.Ok} {
		line, err := json.Marshal(shortest)
		require.NoError(t, err)
		size += len(line) + 1
	}
	require.GreaterOrEqual(t, size, leastOperation)
}
