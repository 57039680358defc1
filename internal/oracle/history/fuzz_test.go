package history_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/history"
)

// FuzzRead covers all three parsers: whatever the bytes, a file is read into
// values that are JSON, or refused with a line.
func FuzzRead(f *testing.F) {
	for _, text := range forms {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		ops, _, err := history.Read(bytes.NewReader(text), 64<<20)
		if _, hasLine := errors.AsType[*history.Error](err); err != nil {
			require.True(t, hasLine || errors.Is(err, history.ErrTooLarge), err)
			return
		}
		_, err = json.Marshal(history.Witness(ops))
		require.NoError(t, err)
	})
}

// FuzzJSON holds the reader to encoding/json's idea of what is well formed, and
// of what a string means.
func FuzzJSON(f *testing.F) {
	for _, value := range []string{`[1,-2.5e3,{"b":null,"a":true}]`, `"\ud83d\ude00\n\/"`, `[1,]`, `-`} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		record := `{"process":0,"type":"invoke","value":[` + value + `]}`
		ops, err := read(record)
		if err != nil {
			refusedByLimit := strings.Contains(err.Error(), "nested") || strings.Contains(err.Error(), "twice") || longExponent.MatchString(value)
			require.True(t, !json.Valid([]byte("["+value+"]")) || refusedByLimit, err)
			return
		}
		for dec := json.NewDecoder(strings.NewReader(record)); dec.More(); {
			require.NoError(t, dec.Decode(new(json.RawMessage)))
		}
		var want, got []string
		if json.Unmarshal([]byte("["+value+"]"), &want) == nil {
			require.NoError(t, json.Unmarshal(ops[0].Value, &got))
			require.Equal(t, want, got)
		}
	})
}

// FuzzCanonical checks that a canonical value is JSON, is its own canonical form,
// and comes apart into its elements.
func FuzzCanonical(f *testing.F) {
	for _, value := range []string{`{:b #{3 2} [1 "x"] \a}`, `(1.50M #tag "a\"]," #_x)`, `[1e400,"é"]`} {
		f.Add([]byte(value))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		once, err := history.Canonical(text)
		if err != nil || longExponent.Match(once) {
			return
		}
		require.True(t, json.Valid(once), "%s", once)
		twice, err := history.Canonical(once)
		require.NoError(t, err)
		require.Equal(t, string(once), string(twice))
		var elements []json.RawMessage
		if json.Unmarshal(once, &elements) == nil {
			for e := range history.Elements(once) {
				require.Equal(t, string(elements[0]), string(e))
				elements = elements[1:]
			}
			require.Empty(t, elements)
		}
	})
}

var longExponent = regexp.MustCompile(`[eE][-+]?\d{10}`)
