package floor_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestAnOperationCountsInEachWindowThatItWasUnderWayIn(t *testing.T) {
	w := newWorld(t)
	early := w.begin("write", "k", "a")
	number := w.inject("proc.pause(a)@1s..2s", "a")
	early(oracle.Fail, "a", "")
	w.write("k", "a", oracle.Info)
	w.write("k", "a", oracle.Fail)
	w.read("k", "a", oracle.Ok)
	for _, why := range []string{client.ErrMismatch, client.ErrConflict, client.ErrUnsupported} {
		w.begin("cas", "k", "a")(oracle.Fail, "a", why)
	}
	late := w.begin("write", "k", "a")
	w.begin("write", "never answered", "a")
	w.heal(number)
	late(oracle.Ok, "a", "")
	w.write("k", "a", oracle.Ok)
	assert.Equal(t, schema.Availability{Succeeded: 4, Declined: 2, Failed: 2, Unknown: 2}, w.Availability(number))
}

func TestAGapIsTimedFromTheSuccessBeforeItToTheOneAfter(t *testing.T) {
	w := newWorld(t)
	at := func(seconds time.Duration, outcome oracle.Type, why string) {
		w.now = seconds * time.Second
		w.begin("cas", "k", "a")(outcome, "a", why)
	}
	at(100, oracle.Ok, "")
	first := w.inject("proc.kill(db)", "db")
	at(101, oracle.Fail, "")
	w.heal(first)
	at(103, oracle.Fail, client.ErrMismatch)
	at(200, oracle.Ok, "")
	endless := w.inject("proc.kill(db)", "db")
	w.heal(endless)
	at(207, oracle.Info, "")
	assert.EqualValues(t, 3*time.Second, w.Availability(first).LongestGap)
	assert.EqualValues(t, 7*time.Second, w.Availability(endless).LongestGap)
}
