package text

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestJSONExcessCountsItemsAndDepthOutsideStrings(t *testing.T) {
	for text, want := range map[string]string{
		`[1,2,3]`:                      "",
		`{"a":1,"b":2,"c":3,"d":4}`:    "",
		`["\",,,[[[[", "\\", ",,,"]`:   "",
		`]],,,,`:                       "",
		strings.Repeat(`{"a":`, 6):     "",
		`[1,2,3,4]`:                    "its lists have more than 3 items",
		`{"a":["\\",2],"b":[null,{}]}`: "its lists have more than 3 items",
		strings.Repeat(`{"a":`, 7):     "it has more than 24 values, counting each once for every level of its depth",
	} {
		assert.Equal(t, want, JSONExcess(strings.NewReader(text), 3), text)
	}
}
