package text

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFileReadsAlikeHoweverItWasSaved(t *testing.T) {
	for _, saved := range []string{"é\r\n", "\ufeffé\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\r\x00\n"} {
		streamed, err := io.ReadAll(NewReader(strings.NewReader(saved)))
		require.NoError(t, err)
		assert.Equal(t, "é\r\n", string(streamed))
		assert.Equal(t, "é\r\n", string(Decode([]byte(saved))))
		assert.Equal(t, "é\n", DecodeLines([]byte(saved)))
	}
	assert.Equal(t, "a\nb\n", DecodeLines([]byte("a\rb\r")))
	assert.Equal(t, "\xe9", string(Decode([]byte("\ufeff\xe9"))), "what is not UTF-8 is left for the caller to refuse")
}
