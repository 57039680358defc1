package oracle_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
)

func pair(t *testing.T, text string) ([]oracle.Op, error) {
	records, err := oracle.ReadLines[oracle.Record](strings.NewReader(text))
	require.NoError(t, err)
	return oracle.Pair(records)
}

const invoked = `{"index":0,"process":1,"type":"invoke","f":"read","key":"k"}`

func TestPairJoinsOperationsAndLeavesOpenOnesUnknown(t *testing.T) {
	ops, err := pair(t, invoked+`
{"index":1,"process":2,"type":"invoke","f":"write","key":"k","value":1}
{"index":2,"process":1,"type":"ok","f":"read","key":"k","value":1}`)
	require.NoError(t, err)
	assert.Equal(t, []oracle.Op{
		{Invoke: 0, Return: 2, Process: 1, Type: oracle.Ok, F: "read", Key: "k", Value: []byte("1")},
		{Invoke: 1, Return: oracle.Never, Process: 2, Type: oracle.Info, F: "write", Key: "k", Value: []byte("1")},
	}, ops)
}

func TestPairRefusesAHistoryThatContradictsItself(t *testing.T) {
	for _, second := range []string{
		`{"index":2,"process":1,"type":"ok","f":"read","key":"k"}`,
		`{"index":1,"process":1,"type":"invoke","f":"read","key":"k"}`,
		`{"index":1,"process":2,"type":"ok","f":"read","key":"k"}`,
		`{"index":1,"process":1,"type":"ok","f":"write","key":"k"}`,
		`{"index":1,"process":1,"type":"ok","f":"read","key":"other"}`,
		`{"index":1,"process":1,"f":"read","key":"k"}`,
	} {
		_, err := pair(t, invoked+"\n"+second)
		assert.ErrorContains(t, err, "line 2", second)
	}
}
