package terminal

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPullIsABarOnATerminalUntilItEnds(t *testing.T) {
	screen, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	require.NoError(t, err)
	defer screen.Close()
	p := NewProgress(screen)
	p.terminal = screen
	for _, note := range []string{
		"pulling a:1: 25.0 of 100.0 MB", "pulling b: 0.0 of 0.0 MB", "pulling a:1: done, 100.0 MB in 1.0s",
		"pulling b: stopped",
	} {
		p.Note(note)
	}
	shown, err := os.ReadFile(screen.Name())
	require.NoError(t, err)
	a := "[======                  ]   25.0 of  100.0 MB  a:1\n"
	b := "[                        ]    0.0 of    0.0 MB  b\n"
	assert.Equal(t, a+"\r\x1b[1A\x1b[J"+a+b+"\r\x1b[2A\x1b[Jpulling a:1: done, 100.0 MB in 1.0s\n"+b+
		"\r\x1b[1A\x1b[Jpulling b: stopped\n", string(shown))
}

func TestAPullIsAFewLinesElsewhere(t *testing.T) {
	var log strings.Builder
	p := NewProgress(&log)
	p.terminal = nil
	p.Note("pulling a: 1.0 of 9.0 MB")
	p.Note("pulling a: done, 9.0 MB in 0.3s")
	assert.Equal(t, "pulling a: done, 9.0 MB in 0.3s\n", log.String())

	var lines []time.Duration
	for since := time.Duration(0); since < 3*time.Minute; since += time.Second {
		if _, due := p.pulls.take("pulling a: 1.0 of 9.0 MB", p.began.Add(since)); due {
			lines = append(lines, since/time.Second)
		}
	}
	assert.Equal(t, []time.Duration{2, 6, 14, 30, 62, 122}, lines)
}
