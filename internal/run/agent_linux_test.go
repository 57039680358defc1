package run

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv/fake"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// playOne returns the outcome of one world, its plan, and how long it took.
func playOne(t *testing.T, agent func(*fake.Agent) error) (schema.Outcome, schema.World, time.Duration) {
	b := newBench(t, agent)
	r, worlds := b.start()
	r.PlayAll(t.Context(), worlds[:1])
	return b.seal(r).Worlds[0], worlds[0], time.Since(b.began)
}

func TestAWorldCannotPassUnlessItsAgentEndsWell(t *testing.T) {
	for message, c := range map[string]struct {
		ending func(*fake.Agent) error
		code   schema.Code
	}{
		"the agent's stream is broken after 8 records: it ends without its trailer: out of memory": {
			func(*fake.Agent) error { return errors.New("out of memory") }, schema.StreamBroken,
		},
		"the agent's stream is broken after 8 records: a frame claims 4294967295 bytes: signal: killed": {
			func(a *fake.Agent) error {
				_, err := io.WriteString(a.Out, "r\xff\xff\xff\xff")
				return errors.Join(err, a.Hang())
			}, schema.StreamBroken,
		},
		"a container is left": {
			func(a *fake.Agent) error { return errors.Join(a.Close(), errors.New("a container is left")) },
			schema.HostError,
		},
	} {
		fake.Run(t, message, func(t *testing.T) {
			w, _, took := playOne(t, func(a *fake.Agent) error { return errors.Join(correct(a), a.Flush(), c.ending(a)) })
			require.Equal(t, "INCONCLUSIVE "+string(c.code), verdictAndCodes(w.Verdict, w.Reasons))
			assert.Equal(t, message, w.Reasons[0].Message)
			assert.Equal(t, time.Minute, took)
		})
	}
}

func TestAViolationBeforeTheStreamBrokeStands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, _, _ := playOne(t, func(a *fake.Agent) error { beginLoad(a, "1"); return errors.New("out of memory") })
		assert.Equal(t, "FAIL stream.broken", verdictAndCodes(w.Verdict, w.Reasons))
	})
}

func TestAnAgentThatOutlivesItsTimeoutsIsStoppedAndThenKilled(t *testing.T) {
	for name, c := range map[string]struct {
		agent func(*fake.Agent) error
		extra time.Duration
	}{
		"it stops": {func(a *fake.Agent) error { a.Work(time.Hour); return nil }, 0},
		"it hangs": {(*fake.Agent).Hang, 10 * time.Second},
		"it held back a health check": {func(a *fake.Agent) error {
			a.Event(oracle.Event{Type: schema.EventHealthEarly, Figures: map[string]int64{"limit": int64(time.Hour)}})
			a.Work(2 * time.Hour)
			return nil
		}, time.Hour},
		"it waited out a long grace": {func(a *fake.Agent) error {
			a.Event(oracle.Event{Type: schema.EventInject, Fault: 1, Figures: map[string]int64{"grace": int64(time.Hour)}})
			a.Work(2 * time.Hour)
			return nil
		}, time.Hour},
	} {
		fake.Run(t, name, func(t *testing.T) {
			w, plan, took := playOne(t, func(a *fake.Agent) error { return errors.Join(correct(a), c.agent(a)) })
			require.Equal(t, "INCONCLUSIVE stream.broken", verdictAndCodes(w.Verdict, w.Reasons))
			assert.Equal(t, "the agent outlived every timeout of its world", w.Reasons[0].Message)
			assert.Equal(t, longest(plan)+c.extra, took)
		})
	}
}

func TestAnAgentIsGivenTimeForEachOfItsWaitsToRunOut(t *testing.T) {
	for name, wait := range map[string]schema.Timeouts{
		"boot": {Boot: time.Hour}, "window": {Window: time.Hour}, "recover": {Recover: time.Hour},
	} {
		w := schema.World{Timeouts: wait, Duration: 2 * time.Hour, Faults: make([]schema.Fault, 10)}
		firstWrite, recoveryAndFinalReads := max(wait.Window, wait.Recover), 2*wait.Recover
		// A fault is bound, held, proven a last time, and healed.
		eachFault := 3*wait.Window + wait.Recover
		waits := wait.Boot + firstWrite + w.Duration + 10*eachFault + wait.Window + recoveryAndFinalReads
		assert.Greater(t, longest(w), waits, name)
	}
	month := 30 * 24 * time.Hour
	vast := schema.World{Timeouts: schema.Timeouts{Window: month}, Faults: make([]schema.Fault, 1000)}
	assert.Greater(t, longest(vast), 1000*month, "it does not overflow")
}
