package load

import (
	"context"
	"encoding/json"
	"io"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/set"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

const never = 1000 * time.Hour

// job is an add, numbered from 0 in the order of its arrival.
type job struct {
	number  int
	key     string
	element json.RawMessage
	at      time.Time
}

// jobs is two nodes that acknowledge an add at once and show it later, and an observer of their world.
type jobs struct {
	client.Options
	// takes says how long a job takes to show at a node.
	takes func(j job, node string) time.Duration
	// unknown is the key whose adds take effect without being acknowledged, and broken one that cannot be read.
	unknown, broken string
	readTakes       time.Duration
	// client is its type, if that is not http, and options are the oracle's.
	client, options string

	mu       sync.Mutex
	accepted []job
	// finals holds the number of elements in each final read.
	finals   []int
	waited   map[string]int64
	problems []string
}

func (*jobs) Roles() client.Roles { return client.NoRoles }

func (s *jobs) Open(e client.Endpoint) (client.Client, error) { return jobNode{s, e.Address[:2]}, nil }

func (s *jobs) Record(r oracle.Record) {
	if r.Final && r.Type == oracle.Ok {
		s.finals = append(s.finals, len(workload.Integers(r.Value)))
	}
}

func (s *jobs) Event(e oracle.Event) {
	switch e.Type {
	case oracle.EventProblem:
		s.problems = append(s.problems, e.Message+"; "+e.Hint)
	case oracle.EventWaited:
		s.waited = e.Figures
	}
}

type jobNode struct {
	*jobs
	name string
}

func (jobNode) Close()                               {}
func (jobNode) Role(context.Context) (string, error) { return "", nil }

func (n jobNode) Do(_ context.Context, req workload.Request) client.Reply {
	if req.Operation == set.Read {
		time.Sleep(n.readTakes)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if req.Operation == set.Add {
		if n.accepted = append(n.accepted, job{len(n.accepted), req.Key, req.Value, time.Now()}); req.Key == n.unknown {
			return client.Reply{Type: oracle.Info}
		}
		return client.Succeeded(nil)
	} else if req.Key == n.broken {
		return client.Refused("broken")
	}
	var shown []json.RawMessage
	for _, j := range n.accepted {
		if j.key == req.Key && time.Since(j.at) >= n.takes(j, n.name) {
			shown = append(shown, j.element)
		}
	}
	value, _ := json.Marshal(shown)
	return client.Succeeded(value)
}

func (s *jobs) inWorld(t *testing.T, recovery time.Duration, test func(*testing.T, *Load)) {
	synctest.Test(t, func(t *testing.T) {
		w := schema.World{
			Nodes: []schema.Node{{Name: "n1"}, {Name: "n2"}}, Client: schema.Client{Type: "redis"},
			Workload: schema.Workload{Type: "set", Clients: 4, Keys: 20, Timeout: time.Minute},
			Oracles:  []schema.Oracle{{Name: "set", Options: json.RawMessage(s.options)}},
			Timeouts: schema.Timeouts{Recover: recovery},
		}
		rec := wire.NewRecorder(io.Discard, s)
		defer func() { assert.NoError(t, rec.Close()) }()
		l, err := Open(wire.Spec{World: w}, rec, nil)
		require.NoError(t, err)
		if l.options = s; s.client == "" {
			l.world.Client.Type = "http"
		}
		test(t, l)
	})
}

// play adds one element to each key, and returns how long the final reads then take.
func (s *jobs) play(t *testing.T, recovery time.Duration) (took time.Duration) {
	s.inWorld(t, recovery, func(t *testing.T, l *Load) {
		for i, read := range l.Final() {
			l.perform(t.Context(), l.workers[2], set.Add.On(read.Key, json.RawMessage(strconv.Itoa(1000+i))), false)
		}
		if s.unknown != "" {
			l.perform(t.Context(), l.workers[0], set.Read.On(s.unknown, nil), false)
		}
		began := time.Now()
		l.FinalReads(t.Context())
		took = time.Since(began)
	})
	return took
}

// lost counts the final reads that lack their key's element.
func (s *jobs) lost() (n int) {
	for _, elements := range s.finals {
		n += 1 - elements
	}
	return n
}

// onKey delays the jobs of one key, and no other.
func onKey(key string, d time.Duration) func(job, string) time.Duration {
	return func(j job, _ string) time.Duration {
		if j.key == key {
			return d
		}
		return 0
	}
}

func within(d string) string { return `{"within":"` + d + `"}` }

func each(d time.Duration) func(job, string) time.Duration {
	return func(job, string) time.Duration { return d }
}

// inTurn does the jobs one after another, but lets the markers overtake them if so told.
func inTurn(d time.Duration, overtaken bool) func(job, string) time.Duration {
	return func(j job, _ string) time.Duration {
		if overtaken && j.key == workload.ProbeKey {
			return 0
		}
		return time.Duration(j.number) * d
	}
}

func TestFinalReadsWaitForAcknowledgedWork(t *testing.T) {
	const s, long = time.Second, 5 * time.Minute
	for name, c := range map[string]struct {
		*jobs
		recovery, from, to time.Duration
		lost               int
	}{
		"a synchronous system is not waited for": {&jobs{takes: each(0)}, long, 0, 0, 0},
		"a job that the markers overtake":        {&jobs{takes: onKey("k3", 3*s)}, long, 3 * s, 5 * s, 0},
		"a node that lags on one key": {&jobs{takes: func(j job, node string) time.Duration {
			if node == "n1" {
				return 0
			}
			return onKey("k3", 4*s)(j, node)
		}}, long, 4 * s, 6 * s, 0},
		"a backlog":             {&jobs{takes: inTurn(3*s, false)}, long, 60 * s, 70 * s, 0},
		"an overtaken backlog":  {&jobs{takes: inTurn(3*s, true)}, long, 57 * s, 60 * s, 0},
		"a dropped job":         {&jobs{takes: onKey("k3", never)}, long, 5 * s, 6 * s, 2},
		"a short recovery":      {&jobs{takes: onKey("k3", never)}, s, 5 * s, 6 * s, 2},
		"a store's loss":        {&jobs{takes: onKey("k3", never), client: "redis"}, long, s, 2 * s, 2},
		"within over patience":  {&jobs{takes: onKey("k3", 20*s), options: within("30s")}, long, 20 * s, 23 * s, 0},
		"within over recovery":  {&jobs{takes: each(20 * s), options: within("30s")}, s, 20 * s, 23 * s, 0},
		"within, a backlog":     {&jobs{takes: inTurn(s, true), options: within("2.5s")}, long, 2 * s, 3 * s, 34},
		"within, no worker":     {&jobs{takes: each(never), options: within("2s")}, long, 2 * s, 2 * s, 40},
		"an unknown add":        {&jobs{takes: onKey("k3", never), unknown: "k3"}, long, 0, 0, 2},
		"slow reads":            {&jobs{takes: each(0), readTakes: s}, 3 * s, 20 * s, 21 * s, 0},
		"slow reads, a backlog": {&jobs{takes: inTurn(3*s, true), readTakes: s}, long, 57 * s, 90 * s, 0},
		"the first markers are dropped": {&jobs{takes: func(j job, _ string) time.Duration {
			if j.number == 20 || j.number == 21 {
				return never
			}
			return 0
		}}, long, s, 2 * s, 0},
	} {
		t.Run(name, func(t *testing.T) {
			took := c.play(t, c.recovery)
			assert.Empty(t, c.problems)
			assert.Len(t, c.finals, 40)
			assert.Equal(t, c.lost, c.jobs.lost())
			assert.GreaterOrEqual(t, took, c.from)
			assert.LessOrEqual(t, took, c.to)
		})
	}
}

func TestNoReadIsFinalWhileWorkMayYetShow(t *testing.T) {
	for want, s := range map[string]*jobs{
		"work was still showing after 10s":      {takes: inTurn(3*time.Second, true)},
		"did not settle in 10s: n":              {takes: inTurn(3*time.Second, false)},
		"with workload.within, work that takes": {takes: each(never)},
		"did not settle in 20s":                 {takes: onKey(workload.ProbeKey, never), options: within("20s")},
	} {
		assert.Less(t, s.play(t, 10*time.Second), 22*time.Second, want)
		assert.Empty(t, s.finals, want)
		require.Len(t, s.problems, 1, want)
		assert.Contains(t, s.problems[0], want)
	}
}

func TestAKeyThatOnlyFailsIsNamedAndHidesNoLoss(t *testing.T) {
	s := &jobs{takes: onKey("k3", never), broken: "k5"}
	s.play(t, 10*time.Second)
	require.Len(t, s.problems, 2)
	assert.Contains(t, s.problems[0], "served no final read of k5 in 10s")
	assert.Len(t, s.finals, 38)
	assert.Equal(t, 2, s.lost())
}

func TestTheWaitIsRecordedOnlyIfThereWasOne(t *testing.T) {
	s := &jobs{takes: each(0)}
	s.play(t, time.Minute)
	assert.Nil(t, s.waited)

	s = &jobs{takes: onKey("k3", 3*time.Second)}
	s.play(t, time.Minute)
	assert.InDelta(t, 3.15, time.Duration(s.waited["duration"]).Seconds(), 0.15)
	assert.Zero(t, s.waited["lacking"])

	s = &jobs{takes: onKey("k3", never)}
	s.play(t, time.Minute)
	assert.Equal(t, []int64{1, int64(patience)}, []int64{s.waited["lacking"], s.waited["limit"]})
}

func TestWhatWasSeenIsAwaitedOnlyIfItMustStay(t *testing.T) {
	for options, lost := range map[string]int{"": 1, `{"seen":"stays"}`: 0} {
		s := &jobs{options: options, unknown: "k3", takes: func(j job, node string) time.Duration {
			if node == "n1" {
				return 0
			}
			return onKey("k3", 3*time.Second)(j, node)
		}}
		s.play(t, time.Minute)
		assert.Equal(t, lost, s.lost(), options)
	}
}

func TestReplicasBehindOneAddress(t *testing.T) {
	// Every third read of k3 goes to a replica that takes so long.
	balanced := func(d time.Duration) *jobs {
		reads := map[string]int{}
		return &jobs{takes: func(j job, node string) time.Duration {
			if j.key != "k3" {
				return 0
			}
			if reads[node]++; reads[node]%3 == 1 {
				return d
			}
			return 0
		}}
	}
	lagging, losing := balanced(3*time.Second), balanced(never)
	assert.Greater(t, lagging.play(t, time.Minute), 3*time.Second)
	assert.Zero(t, lagging.lost())
	assert.Less(t, losing.play(t, time.Minute), 7*time.Second)
	assert.NotZero(t, losing.lost())
}

func TestAPromiseDoesNotCountTheStartOfAWorker(t *testing.T) {
	for want, s := range map[time.Duration]*jobs{
		0:               {takes: each(3 * time.Second)},
		3 * time.Second: {takes: each(3 * time.Second), options: within("1s")},
		workerStartup:   {takes: each(never), options: within("1s")},
	} {
		s.inWorld(t, time.Minute, func(t *testing.T, l *Load) {
			began := time.Now()
			require.NoError(t, l.AwaitReady(t.Context()))
			assert.InDelta(t, want.Seconds(), time.Since(began).Seconds(), 0.1)
		})
	}
}
