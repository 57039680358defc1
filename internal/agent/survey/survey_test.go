package survey

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
)

type counted struct{ sent, unanswered int64 }

func (c *counted) SentTo(string) int64 { return c.sent }
func (c *counted) SentToProgram(name string) (sent, unanswered int64) {
	return c.SentTo(name), c.unanswered
}

func (c *counted) Unanswered(_, _ string) int64 { return c.unanswered }

func TestExposureCountsFromTheFirstTraffic(t *testing.T) {
	c, now := &counted{sent: 5}, time.Now()
	e := &exposure{least: time.Hour, counters: c}
	fault := oracle.Event{Type: oracle.EventFault, Services: []string{"web"}}
	e.Event(fault)
	require.Zero(t, e.look(now))
	c.sent++
	require.Zero(t, e.look(now.Add(time.Minute)))
	require.Equal(t, time.Second, e.look(now.Add(time.Minute+time.Second)))
	require.False(t, e.MayHeal(1))

	c.unanswered = 1
	e.Event(fault)
	e.look(now.Add(-time.Hour))
	require.True(t, e.MayHeal(1), "a request was under way")
}

func TestASurveyLastsUntilASecondRunOrAFailure(t *testing.T) {
	for _, end := range []oracle.Type{oracle.Ok, oracle.Fail} {
		s := &survey{}
		s.Record(oracle.Record{Type: oracle.Invoke})
		s.Record(oracle.Record{Type: end})
		require.Equal(t, end == oracle.Fail, s.MayStop())
		s.Record(oracle.Record{Type: oracle.Invoke})
		require.True(t, s.MayStop())
	}
}
