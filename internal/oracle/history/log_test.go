package history

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestOperationsInASecondEncodingAreNotPassedOver(t *testing.T) {
	for _, prefix := range []string{"", "INFO jepsen.util - "} {
		first := prefix + "0\t:invoke\t:write\t1\n" + prefix + "0\t:ok\t:write\t1\n"
		second := prefix + "0\t:invoke\t:read\tnil\r\n" + prefix + "0\t:ok\t:read\t99\r\n"
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			wide := func(text string) string {
				encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
				require.NoError(t, err)
				return encoded
			}
			for _, mixed := range []string{first + wide(second), first + wide(second)[2:], wide(first) + second} {
				_, _, err := Read(strings.NewReader(mixed), 1<<30)
				assert.ErrorContains(t, err, "another encoding", "%q", mixed)
			}
			ops, _, err := Read(strings.NewReader(wide(first+"a note: \x00 数据库\n"+second)), 1<<30)
			require.NoError(t, err)
			assert.Len(t, ops, 2)
		}
	}
}
