package dockerfile

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnImageIsFoundAndReplacedWhereItIsNamed(t *testing.T) {
	// Each file has the image "base" between « and », and nowhere else.
	for _, file := range []string{
		"from --platform=linux/amd64 \\\n  «base» AS base\nFROM base\n",
		"FROM \\\r\n# the base image\r\n  «base»\r\n",
		"FROM scratch\nCOPY --chown=1 --from=«base» base /app\nCOPY --from=0 a b",
		"FROM scratch\nRUN --mount=type=bind,from=«base»,rw --mount=from=«base» --mount=from=other ls base",
		"ARG BASE=\"base\"\nFROM «${BASE}»\n",
		"ARG GIVEN=other\nFROM «$GIVEN»\n",
		"ARG NAME\nFROM «${NAME:-base}»\n",
		"ARG B=base\nFROM other\nARG B=x\nFROM «$B»\n",
		"# escape=`\nFROM `\n«base»",
		"FROM $GIVEN\n",
		"# FROM base\nFROM other\nRUN echo from base\nRUN python <<EOF\nfrom base import x\nEOF\n",
		"FROM scratch\nCOPY --from=base a b\nFROM scratch AS Base\n",
	} {
		want := regexp.MustCompile("«.*?»").ReplaceAllString(file, "new:1")
		file = strings.NewReplacer("«", "", "»", "").Replace(file)
		got, err := Redirect([]byte(file), map[string]string{"GIVEN": "base"}, toNew)
		require.NoError(t, err, file)
		require.Equal(t, want, string(got))
	}
	_, err := Redirect([]byte("FROM ba\\\nse"), nil, toNew)
	require.ErrorContains(t, err, "line 1 of the Dockerfile has the name base in pieces")
}

func toNew(s Source) string {
	if s.Name == "base" && !s.Stage {
		return "new:1"
	}
	return ""
}

func TestArgumentsThatDoubleEachOtherStopGrowing(t *testing.T) {
	file := "ARG A0=x\n"
	for i := range 60 {
		file += fmt.Sprintf("ARG A%d=${A%d}${A%[2]d}\n", i+1, i)
	}
	sources := Sources([]byte(file+"FROM $A2\nFROM $A60"), nil)
	require.Equal(t, []string{"xxxx", strings.Repeat("x", longestName)}, []string{sources[0].Name, sources[1].Name})
}
