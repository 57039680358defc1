package schema_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

func TestCanonicalJSON(t *testing.T) {
	// U+1F600 sorts before U+FB33 in UTF-16, and after it in UTF-8.
	got, err := schema.Canonical(map[string]any{"\ufb33": nil, "😀": true, "b": []int{-1, schema.MaxInt}, "a": "<\u2028\"\\\n\x01\x7f"})
	require.NoError(t, err)
	assert.Equal(t, `{"a":"<`+"\u2028"+`\"\\\n\u0001`+"\x7f"+`","b":[-1,9007199254740991],"😀":true,"`+"\ufb33"+`":null}`, string(got))

	for _, number := range []any{0.5, int64(schema.MaxInt + 1), int64(-schema.MaxInt - 1), json.RawMessage("1e3")} {
		_, err := schema.Canonical([]any{number})
		assert.ErrorContains(t, err, "not an integer", number)
	}
}

func TestVerdicts(t *testing.T) {
	var zero schema.Verdict
	assert.Equal(t, "INCONCLUSIVE", zero.String())
	assert.Equal(t, zero, schema.Worst())
	assert.Equal(t, zero, schema.Code("made.up").Verdict())

	for code, v := range []schema.Verdict{schema.Pass, schema.Fail, schema.Inconclusive, schema.BudgetExhausted, schema.OracleDrift, schema.ConfigError} {
		assert.Equal(t, code, v.ExitCode())
	}
	rising := []schema.Verdict{schema.Pass, schema.BudgetExhausted, schema.Inconclusive, schema.Fail}
	for i, v := range rising {
		assert.Equal(t, v, schema.Worst(rising[:i+1]...))
	}
	assert.Error(t, zero.UnmarshalText([]byte("pass")))
}

func TestNoReasonIsAPassOrAFail(t *testing.T) {
	for _, info := range schema.Codes() {
		assert.False(t, info.Verdict.IsTrial(), info.Code)
		assert.NotEmpty(t, info.Hint, info.Code)
	}
}

func TestAnErrorKeepsItsReason(t *testing.T) {
	wrapped := schema.ReasonOf(fmt.Errorf("outer: %w", schema.LockDrift.Reason("inner")), schema.HostError)
	assert.Equal(t, schema.LockDrift.Reason("outer: inner"), wrapped)
	assert.Equal(t, schema.HostDiskFull, schema.ReasonOf(fmt.Errorf("writing: %w", syscall.ENOSPC), schema.HostError).Code)
}

func TestDigestsHaveOneSpelling(t *testing.T) {
	var d schema.Digest
	text := schema.Sum(nil).String()
	require.NoError(t, d.UnmarshalText([]byte(text)))
	assert.Equal(t, "e3b0c44298fc", d.Short())
	assert.Error(t, d.UnmarshalText([]byte(strings.ToUpper(text))))
	assert.Error(t, d.UnmarshalText([]byte(text[2:])))
}

func TestDecodeRefusesAnotherSchema(t *testing.T) {
	assert.ErrorContains(t, schema.Decode([]byte(`{"schema":"thesis.world/2"}`), schema.WorldSchema, &schema.World{}), "thesis.world/2")
}
