package http

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/client"
)

func TestAnAnswerThatIsNoValuePointsAtTheRead(t *testing.T) {
	for _, said := range []string{
		"a read returned what is neither an integer nor null: `<html>app</html>`",
		"a read returned what is not a list of integers: `<h1>HTTP 405</h1>`",
		`the answer has no "v", and is not one that absent names: HTTP 200 {}`,
		"the value is not base64: HTTP 200 ?",
	} {
		assert.Regexp(t, "read's path.*value.*absent", client.RemedyFor(defaults(), said).Hint, said)
	}
}
