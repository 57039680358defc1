package bank

import (
	"bytes"
	"iter"

	"github.com/thesis/thesis/internal/oracle/history"
)

// mostDigits keeps the sum of thousands of balances within an int64.
const mostDigits = 15

func isMap(v []byte) bool { return len(v) > 0 && v[0] == '{' }

// entries yields the keys, without their quotes, and the values of a canonical map.
func entries(v []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if !isMap(v) {
			return
		}
		start, colon, depth := 1, 0, 0
		for i := 1; i < len(v); i++ {
			switch c := v[i]; {
			case c == '"':
				for i++; v[i] != '"'; i++ {
					if v[i] == '\\' {
						i++
					}
				}
			case c == '[' || c == '{':
				depth++
			case depth > 0:
				if c == ']' || c == '}' {
					depth--
				}
			case c == ':':
				colon = i
			case (c == ',' || c == '}') && colon > start:
				if !yield(unquoted(v[start:colon]), v[colon+1:i]) {
					return
				}
				start = i + 1
			}
		}
	}
}

func unquoted(v []byte) []byte {
	if len(v) >= len(`""`) && v[0] == '"' {
		return v[1 : len(v)-1]
	}
	return v
}

// integer reads a whole number of at most mostDigits, which may be in quotes and may end in .00.
func integer(v []byte) (n int64, ok bool) {
	digits, negative := bytes.CutPrefix(unquoted(v), []byte("-"))
	for i, c := range digits {
		if c == '.' && i > 0 && len(bytes.TrimRight(digits[i+1:], "0")) == 0 {
			break
		} else if c < '0' || c > '9' || i == mostDigits {
			return 0, false
		}
		n = 10*n + int64(c-'0')
	}
	if negative {
		n = -n
	}
	return n, len(digits) > 0
}

// isNoBalance reports whether a value that integer refuses is a wrong answer in any bank, rather than a form that
// is not understood: null, or a whole number that is far too large.
func isNoBalance(v []byte) bool {
	return string(v) == history.Null || len(v) > mostDigits && len(bytes.Trim(v, `"-0123456789`)) == 0
}
