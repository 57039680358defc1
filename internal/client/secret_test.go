package client

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stretchr/testify/assert"
)

func TestRedactorKnowsHowOthersEscapeASecret(t *testing.T) {
	redactor := Redactor(map[string]string{"P": `pä"ss`})
	for by, spelling := range map[string]string{"Python's json": `p\u00e4\"ss`, "Python's bytes": `p\xc3\xa4"ss`, "Redis": `p\xc3\xa4\"ss`} {
		assert.Equal(t, "[P]", redactor.Replace(spelling), by)
	}
}

func TestRedactor(t *testing.T) {
	hide := Redactor(map[string]string{"AUTH": "Bearer 0123456789", "P": `a"b/c`, "LONG": `a"b/cd`, "EMPTY": ""}).Replace
	require.Equal(t, "[AUTH], [AUTH], Bearer, [P], [P], [P], [LONG]", hide(`Bearer 0123456789, 0123456789, Bearer, a"b/c, a\"b/c, a%22b%2Fc, a"b/cd`))
}
