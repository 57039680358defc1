package text

import (
	"bufio"
	"fmt"
	"io"
)

// JSONExcess names the limit that a JSON text is past, or is empty. It decodes nothing, so
// it can go before a decoder, to which it leaves bad syntax and a failure to read. The limits
// are on the items of all lists, which cost memory, and on depth, which costs it when indented.
func JSONExcess(r io.Reader, mostItems int64) string {
	var (
		in            = bufio.NewReader(r)
		open          []byte
		items, levels int64
		quoted        bool
		mostLevels    = 8 * mostItems
	)
	for c, err := in.ReadByte(); err == nil; c, err = in.ReadByte() {
		switch {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			_, _ = in.ReadByte()
		case quoted:
		case c == '}' || c == ']':
			open = open[:max(len(open)-1, 0)]
		case c == '{' || c == '[' || c == ',' && len(open) > 0:
			if c != ',' {
				open = append(open, c)
			}
			if open[len(open)-1] == '[' {
				items++
			}
			if levels += int64(len(open)); levels > mostLevels {
				return fmt.Sprintf("it has more than %d values, counting each once for every level of its depth",
					mostLevels)
			} else if items > mostItems {
				return fmt.Sprintf("its lists have more than %d items", mostItems)
			}
		}
	}
	return ""
}
