package text

import (
	"encoding/json"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEscapeSpellsWhatIsObeyedOrUnseen(t *testing.T) {
	const (
		seen    = "é😀→\ufffd \\\"'"
		unseen  = "\x1b[2J\x00\r\x7f\u0085\u202e\u2028\u200b\ufe0f\u3164\ue000\U000e0041\xff"
		spelled = `\x1b[2J\x00\r\x7f\u0085\u202e\u2028\u200b\ufe0f\u3164\ue000\U000e0041\xff`
	)
	assert.Equal(t, spelled+"\t\n"+seen, Escape(unseen+"\t\n"+seen))
	assert.Equal(t, spelled+`\t\n`+seen, OneLine(unseen+"\t\n"+seen))
	assert.Equal(t, spelled, Escape(spelled), "a second pass changes nothing")
}

func TestEveryControlAndFormatCharacterIsHidden(t *testing.T) {
	for r := range rune(unicode.MaxRune + 1) {
		if unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			assert.True(t, hidden(r), "%U", r)
		}
	}
}

func TestEscapedJSONKeepsItsValuesAndLayout(t *testing.T) {
	assert.Equal(t, "[\n\t\"é"+`\u009b\u202e\u007f\udb40\udc41`+"\"\n]\n",
		string(EscapeJSON([]byte("[\n\t\"é\u009b\u202e\x7f\U000e0041\"\n]\n"))))

	var all []byte
	for r := range rune(unicode.MaxRune + 1) {
		all = utf8.AppendRune(all, r)
	}
	doc, err := json.Marshal(string(all))
	require.NoError(t, err)
	escaped := EscapeJSON(doc)
	var back string
	require.NoError(t, json.Unmarshal(escaped, &back))
	assert.True(t, back == string(all), "every character comes back")
	assert.True(t, OneLine(string(escaped)) == string(escaped), "none is left hidden")
}
