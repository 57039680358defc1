package load

import (
	"context"
	"encoding/json"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/set"
	"github.com/thesis/thesis/pkg/oracle"
)

// scripted is a system that gives some replies in turn, and then the last for ever.
type scripted struct {
	*nodes
	client.Client
	retries int
	replies []client.Reply
	sent    []workload.Request
}

func (s *scripted) Open(client.Endpoint) (client.Client, error) { return s, nil }

func (s *scripted) Retries(workload.Operation) int { return s.retries }

func (s *scripted) Do(_ context.Context, req workload.Request) client.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = append(s.sent, req)
	return s.replies[min(len(s.sent), len(s.replies))-1]
}

// countdown is a workload in which a request with the value n is followed by one with n-1, as a sequel or a page.
type countdown struct {
	workload.Generator
	unknown int
}

var step = workload.Operation{F: "step", Returns: true}

func (*countdown) Complete(_ workload.Request, value json.RawMessage) (json.RawMessage, error) {
	return value, nil
}

func (c *countdown) Unknown(workload.Request) { c.unknown++ }

func lessOne(req workload.Request) (workload.Request, bool) {
	n := workload.Integer(req.Value)
	return step.On(req.Key, strconv.AppendInt(nil, n-1, 10)), n > 0
}

type sequels struct{ countdown }

func (sequels) Then(
	_ *prng.Stream, req workload.Request, _ oracle.Type, _ json.RawMessage,
) (workload.Request, time.Duration, bool) {
	next, more := lessOne(req)
	return next, time.Second, more
}

type pages struct{ countdown }

func (pages) Page(req workload.Request, _ json.RawMessage) (workload.Request, bool) {
	return lessOne(req)
}

// opened is a workload that must be opened, and has no write for a probe.
type opened struct{ countdown }

func (opened) Open() workload.Request                { return workload.Operation{F: "open"}.On("", []byte("1")) }
func (opened) Probe() (read, write workload.Request) { return set.Read.On("", nil), write }
func (opened) Empty(value json.RawMessage) bool      { return string(value) == "1" }

func scriptedLoad(t *testing.T, g workload.Generator, replies ...client.Reply) (*Load, *scripted) {
	s := &scripted{nodes: new(nodes), replies: replies}
	l := s.load(t, "")
	l.options, l.Generator = s, g
	return l, s
}

func value(text string) client.Reply { return client.Succeeded(json.RawMessage(text)) }

func TestOnlyASuccessEndsTheDoubtOfARetriedRequest(t *testing.T) {
	lost, no := client.Unknown("lost"), client.Refused("no")
	for name, c := range map[string]struct {
		retries, sent int
		replies       []client.Reply
		want          oracle.Type
	}{
		"no retry was asked for": {0, 1, []client.Reply{lost, value("1")}, oracle.Info},
		"a refusal is final":     {3, 1, []client.Reply{no, value("1")}, oracle.Fail},
		"it succeeds in the end": {3, 3, []client.Reply{lost, no, value("1")}, oracle.Ok},
		"a refusal comes late":   {3, 4, []client.Reply{lost, no}, oracle.Info},
		"an answer is malformed": {3, 1, []client.Reply{client.Malformed("?"), value("1")}, oracle.Info},
	} {
		synctest.Test(t, func(t *testing.T) {
			g := new(countdown)
			l, s := scriptedLoad(t, g, c.replies...)
			s.retries = c.retries
			reply, _ := l.workers[0].ask(t.Context(), step.On("k0", nil))
			assert.Equal(t, c.want, reply.Type, name)
			assert.Equal(t, c.want == oracle.Info, g.unknown == 1, name)
			require.Len(t, s.sent, c.sent, name)
			assert.Equal(t, s.sent[0].ID, s.sent[c.sent-1].ID, name)
			l.workers[1].ask(t.Context(), step.On("k0", nil))
			assert.NotEqual(t, s.sent[0].ID, s.sent[c.sent].ID, name)
		})
	}
}

func TestASequelFollowsInTheHistoryAndInAProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, s := scriptedLoad(t, new(sequels), value("7"), client.Refused("no"))
		began := time.Now()
		assert.Equal(t, value("7"), l.perform(t.Context(), l.workers[0], step.On("k0", []byte("2")), false))
		assert.Len(t, s.sent, 3)
		assert.Equal(t, 2*time.Second, time.Since(began))
		_, err := l.probe(t.Context(), l.probers[0], step.On("k0", []byte("1")))
		assert.ErrorContains(t, err, "no")
		assert.Len(t, s.sent, 5)
	})
}

func TestAFinalReadThatBreaksOffGoesOnFromThatPage(t *testing.T) {
	l, s := scriptedLoad(t, new(pages), value("1"), client.Refused("no"), value("2"), value("3"))
	replies := l.readAll(t.Context(), 0, []workload.Request{step.On("k0", []byte("2"))}, true)
	assert.Equal(t, []client.Reply{value("[1,2,3]")}, replies)
	assert.Equal(t, s.sent[1].Value, s.sent[2].Value)
	assert.Len(t, s.finals, 3)
}

func TestTheLoadWaitsUntilEveryNodeShowsWhatWasOpened(t *testing.T) {
	for shown, want := range map[string]string{"1": "", "2": "n1 shows 2 after open 1"} {
		synctest.Test(t, func(t *testing.T) {
			l, s := scriptedLoad(t, new(opened), value("0"), value("0"), value("0"), value("0"), value(shown))
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if err := l.open(ctx); want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, want)
			}
			assert.Equal(t, "open", s.sent[0].F)
		})
	}
}

func TestWithNoWriteForAProbeAClientsWriteShowsRecovery(t *testing.T) {
	for _, reply := range []client.Reply{value("1"), client.Refused("read-only")} {
		synctest.Test(t, func(t *testing.T) {
			l, _ := scriptedLoad(t, new(opened), value("1"))
			early := l.writes.begin("n1", nil)
			time.Sleep(time.Millisecond)
			time.AfterFunc(time.Millisecond, func() { early(value("1")); l.writes.begin("n1", nil)(reply) })
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if unserved := l.AwaitServing(ctx); reply.Type == oracle.Ok {
				assert.Nil(t, unserved)
			} else {
				assert.Equal(t, "n1 served no client's write (read-only)", unserved.Why)
			}
		})
	}
}

func TestTheEndOfTheLoadCutsAPauseShortAndStillSendsTheSequel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, s := scriptedLoad(t, new(sequels), value("7"))
		stop, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		began := time.Now()
		l.workers[0].stopped = stop.Done()
		l.perform(t.Context(), l.workers[0], step.On("k0", []byte("1")), false)
		assert.Len(t, s.sent, 2)
		assert.Equal(t, time.Millisecond, time.Since(began))
	})
}

// tally is a system whose answer counts the writes.
type tally struct {
	*nodes
	client.Client
	// loaded writes were made by the load, just before ended, and sent are the times of those after it.
	loaded int
	ended  time.Time
	sent   []time.Time
	// replicas answer the reads in turn. Each node gets an equal share of them.
	replicas []replica
	reads    int
}

// replica shows each write after its lag, times its weight, and has lost some.
type replica struct {
	lag          time.Duration
	lost, weight int
}

// tallied is the workload of a tally.
type tallied struct {
	opened
	y *tally
}

func (*tallied) Write(string) workload.Request { return workload.Operation{F: "write"}.On("", nil) }

func (g *tallied) AddsUp(answer json.RawMessage) bool {
	return workload.Integer(answer) == int64(g.y.loaded+len(g.y.sent))
}

func (*tallied) Follows(before json.RawMessage, _ workload.Request, after json.RawMessage) bool {
	return workload.Integer(after) == workload.Integer(before)+1
}

func (y *tally) Open(client.Endpoint) (client.Client, error) { return y, nil }

func (y *tally) Do(_ context.Context, req workload.Request) client.Reply {
	if req.F == "write" {
		y.sent = append(y.sent, time.Now())
		return value("null")
	}
	share := len(y.replicas) / 3
	r := y.replicas[y.reads/relapseReads%3*share+y.reads%share]
	y.reads++
	shown := -r.lost
	if time.Since(y.ended) >= r.lag {
		shown += y.loaded
	}
	for _, at := range y.sent {
		if time.Since(at) >= r.lag {
			shown += r.weight
		}
	}
	return value(strconv.Itoa(shown))
}

func TestWithoutMarkersNodesSettleWhenTheyShowTheLastWrite(t *testing.T) {
	const never = 60
	good, slow, cutOff := replica{0, 0, 1}, replica{30 * time.Second, 0, 1}, replica{time.Hour, 0, 1}
	lossy, deaf := replica{0, 5, 1}, replica{0, 5, 0}
	for name, c := range map[string]struct {
		replicas        []replica
		seconds, writes int
	}{
		"they are right":               {[]replica{good, good, good}, 0, 0},
		"one lags":                     {[]replica{good, good, slow}, 30, 1},
		"all lag":                      {[]replica{slow, slow, slow}, 30, 1},
		"one lags behind each address": {[]replica{good, slow, good, slow, good, slow}, 30, 1},
		"one has lost writes":          {[]replica{good, good, lossy}, 0, 1},
		"all have":                     {[]replica{lossy, lossy, lossy}, 0, 1},
		"all lose the last write too":  {[]replica{deaf, deaf, deaf}, 40, 1},
		"one applies it twice":         {[]replica{good, good, {0, 5, 2}}, 40, 1},
		"one is cut off":               {[]replica{good, good, cutOff}, never, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			y := &tally{nodes: new(nodes), loaded: 100, ended: time.Now(), replicas: c.replicas}
			l := y.load(t, "")
			l.options, l.Generator = y, &tallied{y: y}
			var s standIn
			for l.movesTogether(t.Context(), &s) != nil && time.Since(y.ended) < never*time.Second {
				time.Sleep(notable)
			}
			assert.Equal(t, c.seconds, int(time.Since(y.ended).Seconds()), name)
			assert.Len(t, y.sent, c.writes, name)
		})
	}
}
