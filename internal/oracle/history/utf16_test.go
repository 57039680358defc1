package history_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
)

func TestHalvesOfSurrogatePairsStayApartInUTF16(t *testing.T) {
	padding := strings.Repeat("😀", 3000) // pairs fall across the ends of the decoder's buffers
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		for half, want := range map[uint16]string{0xd800: `\ud800`, 0xdc01: `\udc01`, 0xfffd: "\ufffd"} {
			units := utf16.Encode([]rune("\ufeff" + `{:process 0 :type :invoke :f :write :value "a` + padding))
			var file []byte
			for _, unit := range append(units, half, '"', '}') {
				file = order.AppendUint16(file, unit)
			}
			assert.Equal(t, []string{`info write "a` + padding + want + `"`}, gist(t, string(file)))
		}
	}
}
