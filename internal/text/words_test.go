package text

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func TestClipKeepsBothEndsWithinItsBound(t *testing.T) {
	assert.Equal(t, "é→😀", Clip("é→😀", 3))
	assert.Equal(t, "abcd…yz", Clip("abcdefghijklmnopqrstuvwxyz", 7))
	assert.Empty(t, Clip("abcd", 3))

	long := strings.Repeat("é", 500) + strings.Repeat("z", 500)
	assert.Equal(t, strings.Repeat("é", 47)+" …[930 characters left out]… "+strings.Repeat("z", 23), Clip(long, 100))
	for most := range 1002 {
		clipped := Clip(long, most)
		assert.LessOrEqual(t, utf8.RuneCountInString(clipped), most)
		assert.True(t, utf8.ValidString(clipped))
		assert.Equal(t, most >= 1000, clipped == long)
	}
}

func TestPlural(t *testing.T) {
	assert.Equal(t, "0 worlds", Plural(0, "world"))
	assert.Equal(t, "1 world", Plural(int64(1), "world"))
	assert.Equal(t, "1,001 worlds", Plural("1,001", "world"))
}

func TestAShellWordIsOneWord(t *testing.T) {
	for word, want := range map[string]string{
		"r_1/world-0001": "r_1/world-0001", "": "''", "a\n": "'a\n'", "$HOME": "'$HOME'", "a'; b": `'a'\''; b'`,
	} {
		assert.Equal(t, want, ShellWord(word))
	}
}
