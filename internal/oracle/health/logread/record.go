package logread

import (
	"iter"
	"strconv"
	"strings"
)

// value is a quoted string that a record holds under a key. It is line[from:to], still escaped.
type value struct {
	key      string
	from, to int
	// element says that it is one of a list.
	element bool
}

// values yields the strings of a line that is, or ends in, a record in JSON or logfmt. It goes by the quotes alone, so
// that depth costs nothing and a record that was cut short is read too.
func values(line string) iter.Seq[value] {
	return func(yield func(value) bool) {
		var v value
		// last is the string before this one, which ends at end.
		last, end := "", 0
		for at := 0; ; {
			next := strings.IndexAny(line[at:], `"'`)
			if next < 0 {
				return
			}
			at += next
			quote, between := line[at], strings.TrimRight(line[end:at], " ")
			if quote == '\'' && (between == "" || !strings.Contains("=:{[,", between[len(between)-1:])) {
				at++ // An apostrophe.
				continue
			}
			v.from, v.to = at+1, closing(line, at+1, quote)
			isValue := !strings.HasPrefix(line[min(v.to+1, len(line)):], ":")
			switch {
			case strings.HasSuffix(line[end:at], "="):
				v.key, v.element = between[strings.LastIndexByte(between, ' ')+1:], false
			case end > 0 && (between == ":" || between == ":[" || between == ": ["):
				v.key, v.element = last, between != ":"
			case !v.element || between != ",":
				isValue, v.element = false, false
			}
			if isValue && !yield(v) || v.to == len(line) {
				return
			}
			last, end, at = line[v.from:v.to], v.to+1, v.to+1
		}
	}
}

// closing returns where the string that starts at from ends, which is the end of the line if it was cut.
func closing(line string, from int, quote byte) int {
	for i := from; i < len(line); i++ {
		switch line[i] {
		case '\\':
			i++
		case quote:
			return i
		}
	}
	return len(line)
}

func unescape(text string) string {
	var out strings.Builder
	for {
		at := strings.IndexByte(text, '\\')
		if at < 0 && out.Len() == 0 {
			return text
		} else if at < 0 {
			return out.String() + text
		}
		out.WriteString(text[:at])
		r, _, rest, err := strconv.UnquoteChar(text[at:], 0)
		if err != nil { // An escaped quote or slash stands for itself.
			rest = text[min(at+2, len(text)):]
			out.WriteString(text[at+1 : len(text)-len(rest)])
		} else {
			out.WriteRune(r)
		}
		text = rest
	}
}

// withoutValues returns what a line says outside the strings that it holds as a record.
func withoutValues(line string) string {
	var out strings.Builder
	end := 0
	for v := range values(line) {
		out.WriteString(line[end:v.from])
		end = v.to
	}
	return out.String() + line[end:]
}
