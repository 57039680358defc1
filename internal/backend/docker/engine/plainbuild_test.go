package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAStepWhoseInputACacheMayMissIsBuiltAnew(t *testing.T) {
	t.Parallel()
	for step, anew := range map[string]bool{
		"COPY . /": false, "RUN --mount=type=cache,target=/c --mount=type=secret,id=a make": false,
		"RUN --mount=target=/src make": true, "RUN --mount=target=/src,type=bind make": true,
		"RUN --mount=type=cache,from=files,target=/c make": true, "RUN <<END\nmake\nEND": true,
	} {
		assert.Equal(t, anew, (&job{text: []byte("FROM scratch\n" + step)}).shunsCache(), step)
	}
}
