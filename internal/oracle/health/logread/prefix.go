package logread

import (
	"regexp"
	"strings"
)

var escapes = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(?:\a|\x1b\\)|\([0-B])`)

// Plain returns a text without its colours and other codes for a terminal.
func Plain(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return escapes.ReplaceAllString(text, "")
}

var (
	levels = setOf(`trace debug info notice log warn warning err error severe crit critical alert fatal
		dbg inf wrn ftl`)
	stampWords = setOf(`jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri sat sun am pm utc gmt
		stdout stderr`)
	bracketed = regexp.MustCompile(`\[[^\]]*\]|\([^)]*\)|<[^>]*>`)
	plainWord = regexp.MustCompile(`^\pL[\pL'-]*[,.]?$`)
	// afterName follows the bare name of a logger, a service or a host.
	afterName = regexp.MustCompile(`^(?:[-|:>]+|\S+\[\]:)$`)
)

// isPrefix reports whether head could be what a logger or a supervisor puts before a message: times, levels, tags in
// brackets and names, but no prose.
func isPrefix(head string) bool {
	if head == "" {
		return true
	}
	if len(head) > headSize || !strings.Contains(" \t:]|>", head[len(head)-1:]) {
		return false
	}
	words := strings.Fields(bracketed.ReplaceAllString(head, "[]"))
	for i, word := range words {
		lower := strings.ToLower(word)
		switch {
		case strings.Contains(word, `"`) && (strings.Count(word, `"`) != 2 || !strings.HasSuffix(word, `"`)):
			return false
		case !plainWord.MatchString(word), levels[lower], stampWords[lower], len(word) == 1 && word != lower:
		case i+1 == len(words) || !afterName.MatchString(words[i+1]):
			return false
		}
	}
	return len(words) > 0
}

// saying returns what a line says once its prefix is gone, if that begins with start.
func saying(line, start string) (string, bool) {
	at := strings.Index(clip(line, headSize+len(start)), start)
	if at < 0 || !isPrefix(line[:at]) {
		return "", false
	}
	return line[at:], true
}

// cutLike removes from a line a prefix that differs from the given one only in its numbers and their padding.
func cutLike(line, prefix string) (string, bool) {
	const number = "0123456789"
	for prefix != "" {
		p, l := strings.TrimLeft(prefix, " "), strings.TrimLeft(line, " ")
		pastP, pastL := strings.TrimLeft(p, number), strings.TrimLeft(l, number)
		switch {
		case pastP != p && pastL != l:
			prefix, line = pastP, pastL
		case line == "":
			return "", p == ""
		case line[0] != prefix[0]:
			return "", false
		default:
			prefix, line = prefix[1:], line[1:]
		}
	}
	return line, true
}
