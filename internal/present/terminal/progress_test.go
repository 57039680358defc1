package terminal

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestTheLiveViewFitsTheScreen(t *testing.T) {
	p := &Progress{Planned: 10, began: time.Now(), worlds: map[string]*worldProgress{}}
	assert.Empty(t, p.lines(24), "nothing is left behind a run")
	for n := range 6 {
		p.world(schema.WorldDir(n + 2))
	}
	p.done.Worlds = []schema.Outcome{{Verdict: schema.Fail}}
	lines := p.lines(3)
	assert.Len(t, lines, 3)
	assert.Contains(t, lines[0], "world-0002  starting")
	assert.Contains(t, lines[2], "6 running; 3 to come; 0 of 1 world passed, 1 failed")
	assert.Empty(t, p.lines(0))
}

func TestOnlyAVerdictGetsAControlSequence(t *testing.T) {
	var b strings.Builder
	Printf(Writer{Writer: &b, colour: true}, "%s %s %3d\n", schema.Fail, "\x1b[1;32mPASS\r", 7)
	assert.Equal(t, "\x1b[1;31mFAIL\x1b[0m "+`\x1b[1;32mPASS\r   7`+"\n", b.String())
}

func TestAnEarlyHealthCheckIsToldOnceARun(t *testing.T) {
	var log strings.Builder
	p := NewProgress(&log)
	p.terminal = nil
	for n := range 2 {
		p.Event(schema.WorldDir(n+1), oracle.Event{Type: schema.EventHealthEarly, Service: "db", Message: "it was busy"})
	}
	assert.Equal(t, "world-0001  db passed its health check before Docker would have run it, but it was busy; waiting\n",
		log.String())
}
