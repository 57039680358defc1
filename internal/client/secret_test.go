package client

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRedactorKnowsHowOthersEscapeASecret(t *testing.T) {
	redactor := Redactor(map[string]string{"P": `pä"ss`})
	for by, spelling := range map[string]string{"Python's json": `p\u00e4\"ss`, "Python's bytes": `p\xc3\xa4"ss`, "Redis": `p\xc3\xa4\"ss`} {
		assert.Equal(t, "[P]", redactor.Replace(spelling), by)
	}
}
