package load

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

// freezer is a generator that remembers what was caught.
type freezer struct {
	workload.Generator
	caught []string
}

func (f *freezer) Freeze(caught []string) { f.caught = caught }

func twoNodes() *Load {
	return &Load{world: schema.World{Nodes: []schema.Node{{Name: "n1"}, {Name: "n2"}}}}
}

func TestAFaultWaitsALittleForAWriteAtItsTarget(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		usual, want time.Duration
		target      string
	}{
		"a write at the target":     {80 * ms, 320 * ms, "n1"},
		"a write at another node":   {80 * ms, 800 * ms, "n2"},
		"a target that is no node":  {80 * ms, 320 * ms, "db"},
		"writes that take too long": {time.Minute, longestWait, "n2"},
	} {
		synctest.Test(t, func(t *testing.T) {
			l := twoNodes()
			succeeds, fails := l.writes.begin("n1", nil), l.writes.begin("n1", nil)
			l.writes.begin("n1", nil) // This one is stuck, and so is not half done.
			time.Sleep(c.usual)
			succeeds(client.Succeeded(nil))
			time.Sleep(time.Hour)
			fails(client.Refused("no"))
			time.AfterFunc(295*ms, func() { l.writes.begin("n1", nil) })
			began := time.Now()
			l.AwaitWrite(t.Context(), []string{c.target})
			assert.Equal(t, c.want, time.Since(began), name)
		})
	}
}

func TestAHealWaitsForTheWritesThatAreNotStuck(t *testing.T) {
	const ms = time.Millisecond
	for takes, want := range map[time.Duration]time.Duration{55 * ms: 60 * ms, time.Hour: 160 * ms} {
		synctest.Test(t, func(t *testing.T) {
			l := twoNodes()
			end := l.writes.begin("n1", nil)
			time.Sleep(80 * ms)
			end(client.Succeeded(nil))
			end = l.writes.begin("n2", nil)
			defer time.AfterFunc(takes, func() { end(client.Succeeded(nil)) }).Stop()
			time.AfterFunc(30*ms, func() { l.writes.begin("n1", nil) }) // This one is on a key that is not frozen.
			began := time.Now()
			time.Sleep(10 * ms)
			l.FinishWrites(t.Context())
			assert.Equal(t, want, time.Since(began))
		})
	}
}

func TestTheKeysBeingWrittenAtAFaultedNodeAreCaught(t *testing.T) {
	l, f := twoNodes(), &freezer{}
	l.Generator = f
	l.writes.begin("n2", []string{"done"})(client.Succeeded(nil))
	l.writes.begin("n1", []string{"a"})
	l.writes.begin("n2", []string{"b", "c"})
	l.Disturb([]string{"n2"})
	assert.Equal(t, []string{"b", "c"}, f.caught)
	l.Disturb([]string{"db"})
	assert.Equal(t, []string{"a", "b", "c"}, f.caught)
	l.Disturb(nil)
	assert.Empty(t, f.caught)
}

func TestEachNodeGetsLastingWritesAfterEachStartAndHeal(t *testing.T) {
	l := twoNodes()
	l.Generator = &freezer{}
	due := func(node string) (turns []int) {
		for turn := 1; turn <= 40; turn++ {
			if l.writes.lastingIsDue(node) {
				turns = append(turns, turn)
			}
		}
		return turns
	}
	assert.Empty(t, due("n1"))
	for range 2 {
		l.Disturb(nil)
		assert.Equal(t, []int{1, 4, 8, 16, 32}, due("n1"))
		assert.Equal(t, []int{1, 4, 8, 16, 32}, due("n2"))
	}
}
