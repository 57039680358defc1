package text

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// Clip returns at most so many characters of s, by taking out its middle. The
// mark in the gap says how much is missing, if that takes no more than a third of the room.
func Clip(s string, most int) string {
	if utf8.RuneCountInString(s) <= most {
		return s
	}
	if most < 4 {
		return ""
	}
	const counted = " …[%d characters left out]… "
	runes := []rune(s)
	mark, kept := "…", most-1
	if widest := utf8.RuneCountInString(fmt.Sprintf(counted, len(runes))); widest <= most/3 {
		kept = most - widest
		mark = fmt.Sprintf(counted, len(runes)-kept)
	}
	return string(runes[:kept-kept/3]) + mark + string(runes[len(runes)-kept/3:])
}

// Plural counts a noun whose plural takes an s. The count may be spelled already.
func Plural[N int | int64 | string](n N, noun string) string {
	if fmt.Sprint(n) != "1" {
		noun += "s"
	}
	return fmt.Sprintf("%v %s", n, noun)
}

var plainWord = regexp.MustCompile(`^[\w./:=+-]+$`)

// ShellWord quotes one word of a shell command, if it needs quotes.
func ShellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
