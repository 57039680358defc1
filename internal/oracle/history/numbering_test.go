package history_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/history"
)

func TestANumberingOutgrowsItsRoom(t *testing.T) {
	n := history.NewNumbering(0)
	for round := range 2 {
		for i := range 1000 {
			v := []byte(strconv.Itoa(7 * i))
			_, known := n.Find(v)
			require.Equal(t, round == 1, known)
			require.Equal(t, i, n.Of(v))
		}
	}
	require.Len(t, n.Values, 1000)
}
