package idmap

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNoIDIsGrantedTwice(t *testing.T) {
	const file = "#me:1:1\nme:100:50\nyou:500:9\n 7:120:80 \nme:5:5\nme:x:1\nme:1\n:300:1\nme:4294967290:100\n"
	assert.Equal(t, []Span{{7, 1}, {100, 50}, {150, 50}, {5, 2}, {8, 2}, {4294967290, 5}},
		granted(file, 7, "me", "7", ""))
}

func TestANamespacesIDsEndAtTheFirstGap(t *testing.T) {
	assert.Equal(t, []Span{{0, 1}, {1, 99}}, mapped("1 100000 99\n0 1000 1\n200 5 5\n"))
	assert.Equal(t, []Span{{0, most}}, mapped("0 0 4294967295"))
	assert.Empty(t, mapped("1000 1000 1"))
}
