package engine

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

func TestABuildsOutputShowsNoSecretHoweverItArrives(t *testing.T) {
	var said []string
	log := newBuildLog(&job{
		Build: system.Build{
			Context: "https://me:pass%20word@host/app.git", Hidden: map[string]string{"argument": "KEY"},
		},
		secrets: map[string][]byte{
			"pem": []byte("first line\r\nsecond line\n"), "npm": []byte("//host/:key=npm_12345"),
		},
	}, func(line string) { said = append(said, line) })
	for _, piece := range []string{
		"a first l", "ine\n", "npm_12345, argument, literal, pass word\r", strings.Repeat("x", longestLine-3),
		"second line\n", strings.Repeat("y", lineWidth-8) + "second line",
	} {
		log.write("failing", []byte(piece))
		log.write("other", []byte("."))
	}
	log.failed = "failing"
	shown := []string{"a ***", "***, ${KEY}, literal, ***", "(a long line)", strings.Repeat("y", lineWidth-8) + "***"}
	require.Equal(t, "at https://***@host; its last output:\n"+strings.Join(shown, "\n"),
		log.explain(errors.New("at https://me:pass%20word@host")))
	log.close()
	log.say("late")
	require.Equal(t, "  "+strings.Join(shown, "\n  "), strings.Join(said, "\n"))
}
