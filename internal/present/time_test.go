package present

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/oracle"
)

func TestTimesAreFineEnoughToPartTheEndsOfAnOperation(t *testing.T) {
	for want, op := range map[string]oracle.Op{
		"1.0000s..2.0000s":           {Start: 1e9, End: 2e9},
		"0.000001s..0.000002s":       {Start: 1000, End: 2000},
		"0.000000100s..0.000000200s": {Start: 100, End: 200},
	} {
		assert.Equal(t, want, TimesOf([]oracle.Op{op}).Span(op))
	}
}
