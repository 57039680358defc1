package text

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSizes(t *testing.T) {
	for written, want := range map[string][2]int64{
		"512": {512, 512}, "512B": {512, 512}, "1e3": {1000, 1000}, "1_000B": {1000, 1000},
		"500MB": {500e6, 500 << 20}, "2g": {2e9, 2 << 30}, ".5 kb": {500, 512},
		"1.5 GiB": {3 << 29, 3 << 29}, "1Ti": {1 << 40, 1 << 40}, "1.7KiB": {1741, 1741},
	} {
		for i, kilo := range []Kilo{Decimal, Binary} {
			got, ok := ParseSize(written, kilo, 1, 1<<40)
			assert.True(t, ok, written)
			assert.Equal(t, want[i], got, written)
		}
	}
	for _, written := range []string{"", "MB", "0", "-1", "1.2.3", "1 iB", "1XB", "5 M B", "NaN", "2TiB", "1e999"} {
		_, ok := ParseSize(written, Decimal, 1, 1<<40)
		assert.False(t, ok, written)
	}
}
