package load

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

// owing lists the nodes that owe writes.
type owing []string

func (o owing) Owes(node string) (writes, steadily bool) {
	return slices.Contains(o, node), slices.Contains(o, node)
}

// refusing is nodes whose error for a write, if any, depends on the time since the heal.
type refusing struct {
	*nodes
	healed time.Time
	answer func(node, key string, since time.Duration) string
}

func (r refusing) Open(e client.Endpoint) (client.Client, error) {
	return refusingNode{node{r.nodes, e.Address[:2]}, r}, nil
}

type refusingNode struct {
	node
	all refusing
}

func (n refusingNode) Do(_ context.Context, req workload.Request) client.Reply {
	if said := n.all.answer(n.name, req.Key, time.Since(n.all.healed)); said != "" {
		return client.Refused(errors.New(said))
	}
	return client.Succeeded(nil)
}

// recovering returns a load that was promised a recovery in ten seconds, from now, of n1 and n2. Its key k0 is frozen.
func recovering(t *testing.T, answer func(node, key string, since time.Duration) string) (*Recovery, *nodes) {
	n := new(nodes)
	l := n.load(t, "")
	l.options = refusing{n, time.Now(), answer}
	l.world.Require.Recovery, l.world.Timeouts.Window = 10*time.Second, time.Minute
	l.Write("k0")
	l.Freeze(nil)
	r := l.NewRecovery(owing{"n1", "n2"})
	r.Begin()
	return r, n
}

func TestAKeyThatIsRefusedBreaksAPromiseOfRecovery(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		// n2 refuses k0 with the error from one time until another, and takes so long to say so.
		said               string
		from, until, takes time.Duration
		spareTakesIt       bool
		broken             bool
	}{
		"for ever":                    {said: "no", until: time.Hour, broken: true},
		"as a conflict":               {said: client.ErrConflict, until: time.Hour, broken: true},
		"past the deadline":           {said: "no", until: 11 * s, broken: true},
		"until the deadline":          {said: "no", until: 10 * s},
		"briefly, at the deadline":    {said: "no", from: 9 * s, until: 13 * s},
		"for long, once it came back": {said: "no", from: 20 * s, until: 26 * s, broken: true},
		"in a few timeouts":           {said: "timeout", until: 20 * s, takes: 8 * s},
		"but a standby takes it":      {said: "no", until: time.Hour, spareTakesIt: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, n := recovering(t, func(node, key string, since time.Duration) string {
					if node == "n3" && !c.spareTakesIt {
						return "standby"
					} else if node != "n2" || key != "k0" || since >= c.until {
						return ""
					}
					time.Sleep(c.takes)
					return c.said
				})
				time.Sleep(c.from)
				r.RewriteKeys(t.Context())
				assert.Zero(t, r.load.rec.Index(), "it stays out of the history")
				if !c.broken {
					assert.Empty(t, n.problems)
				} else if assert.Len(t, n.problems, 1) {
					assert.Regexp(t, `^n2 took none of \d+ writes of k0 in a row \(`+c.said+
						`\), though require.recovery \(10s\) had run out$`, n.problems[0])
				}
			})
		})
	}
}

func TestAClientKeepsToAKeyThatIsLate(t *testing.T) {
	for back, problems := range map[time.Duration]int{9 * time.Second: 0, 11 * time.Second: 1} {
		synctest.Test(t, func(t *testing.T) {
			r, n := recovering(t, func(_, _ string, since time.Duration) string {
				if since < back {
					return "no"
				}
				return ""
			})
			r.retry(t.Context(), r.load.workers[3], r.load.Write("k1"))
			assert.Len(t, n.problems, problems)
			assert.Greater(t, r.load.rec.Index(), int64(100), "its writes are in the history")
		})
	}
}

// leasing is a workload whose keys are held in turns.
type leasing struct {
	workload.Generator
	lease time.Duration
}

func (l leasing) Expire() time.Duration { return l.lease }

func TestAKeyMayStayHeldOnlyDuringTheLoadAndForALease(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		lease, until time.Duration
		problems     int
	}{{0, time.Hour, 1}, {0, 61 * s, 0}, {20 * s, 80 * s, 0}, {20 * s, 90 * s, 1}, {time.Hour, time.Hour, 1}} {
		synctest.Test(t, func(t *testing.T) {
			r, n := recovering(t, func(_, key string, since time.Duration) string {
				if key == "k0" && since < c.until {
					return workload.Held
				}
				return ""
			})
			r.load.Generator = leasing{r.load.Generator, c.lease}
			time.Sleep(time.Minute)
			r.retry(t.Context(), r.load.workers[3], r.load.Write("k0"))
			assert.Empty(t, n.problems)
			r.RewriteKeys(t.Context())
			assert.Len(t, n.problems, c.problems, c)
		})
	}
}
