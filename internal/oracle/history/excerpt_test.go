package history_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/oracle/history"
)

func TestAShortenedListKeepsTheElementsAtFault(t *testing.T) {
	var numbers []string
	for n := 100; n < 200; n++ {
		numbers = append(numbers, fmt.Sprint(n))
	}
	long := "[" + strings.Join(numbers, ",") + "]"
	twice := []byte(strings.Replace(long, "170", "130", 1))
	assert.Equal(t, "[100,101,102,103,104,105,106,…,193,194,195,196,197,198,199]", history.Brief([]byte(long)))
	assert.Contains(t, history.Brief([]byte(`["`+long)), "…", "text that only begins as a list does")
	assert.Equal(t, "[100,101,…,168,169,171,172,…,198,199]",
		history.Showing([]byte(strings.Replace(long, "170,", "", 1)), []byte("170")))
	assert.Equal(t, "[1,2,3]", history.Showing([]byte("[1,2,3]"), []byte("2")))
	assert.Equal(t, "[100,101,…,198,199]", history.Showing([]byte(long), []byte("7")))
	assert.Equal(t, "[100,101,…,129,130,131,…,169,130,171,…,198,199]", history.Showing(twice, []byte("130")))
	assert.Equal(t, "[100,…,130,…,130,…,199]", history.Excerpt(twice, 10, func(e []byte) bool { return string(e) == "130" }))
	assert.Equal(t, "[100,101,…,169,170,171,…,198,199]", history.Beside([]byte(long), twice))
	assert.Equal(t, "[7,7,7,7,…,7,7]", history.Showing([]byte("["+strings.Repeat("7,", 99)+"7]"), []byte("7")))
}
