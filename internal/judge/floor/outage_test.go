package floor_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
)

const outage = "proc.kill(db, outage=true)@1s..3s"

func TestAnOutageNeedsAttemptsAndAWriteOnEitherSide(t *testing.T) {
	w := newWorld(t)
	w.write("k", "a", oracle.Ok)
	o := w.inject(outage, "db")
	require.ErrorContains(t, w.lack(o), "0 writes were attempted")
	w.write("k", "a", oracle.Fail)
	require.NoError(t, w.lack(o))
	stuck := w.begin("write", "k", "a")
	w.heal(o)

	stuck(oracle.Ok, "a", "")
	w.read("k", "a", oracle.Ok)
	w.write("k", "a", oracle.Info)
	require.False(t, w.Resumed())
	require.ErrorContains(t, w.Around(o), "no write succeeded between its heal and")
	w.write("k", "a", oracle.Ok)
	require.True(t, w.Resumed())
	require.NoError(t, w.Around(o))

	w = newWorld(t)
	w.read("k", "a", oracle.Ok)
	o = w.inject(outage, "db")
	w.heal(o)
	w.write("k", "a", oracle.Ok)
	require.ErrorContains(t, w.Around(o), "no write succeeded before it")
}

func TestAWriteMustPartTwoOutagesUnlessNoneCouldBeAskedFor(t *testing.T) {
	for name, c := range map[string]struct {
		between func(w *world, first int)
		parted  bool
	}{
		"nothing":         {func(w *world, first int) { w.heal(first) }, false},
		"a write":         {func(w *world, first int) { w.heal(first); w.write("k", "a", oracle.Ok) }, true},
		"another fault":   {func(w *world, first int) { w.inject("proc.kill(a)", "a"); w.heal(first) }, false},
		"most nodes down": {func(w *world, first int) { w.inject("proc.kill(g)", "a", "b"); w.heal(first) }, true},
		"a third outage":  {func(w *world, first int) { w.inject(outage, "db"); w.heal(first) }, true},
	} {
		w := newWorld(t)
		w.write("k", "a", oracle.Ok)
		first := w.inject(outage, "db")
		c.between(w, first)
		assert.Equal(t, c.parted, w.Resumed(), name)
		second := w.inject(outage, "db")
		w.heal(second)
		w.write("k", "a", oracle.Ok)
		assert.Equal(t, c.parted, w.Around(first) == nil, name)
		assert.NoError(t, w.Around(second), name)
	}
}

func TestOnlyAWindowInsideAnOutageLosesItsFloor(t *testing.T) {
	const other = "net.loss(cache)@1s..3s"
	w := newWorld(t)
	o, inside, across := w.inject(outage, "db"), w.inject(other, "cache"), w.inject(other, "cache")
	w.write("k", "a", oracle.Fail)
	w.heal(inside)
	w.heal(o)
	later := w.inject(other, "cache")
	w.write("k", "a", oracle.Fail)
	require.NoError(t, w.lack(inside))
	require.ErrorContains(t, w.lack(across), "0 writes succeeded")
	require.ErrorContains(t, w.lack(later), "0 writes succeeded")
	require.False(t, w.OpenFloorsMet(), "so the next outage waits")
	w.write("k", "a", oracle.Ok)
	require.NoError(t, w.lack(across))
	require.True(t, w.OpenFloorsMet())

	for text, enclosed := range map[string]bool{other: true, "net.loss(cache)@999ms..3s": false} {
		w = newWorld(t, outage, text)
		first := w.inject(text, "cache")
		assert.Equal(t, enclosed, w.OpenFloorsMet(), text)
		o = w.inject(outage, "db")
		w.write("k", "a", oracle.Fail)
		w.heal(o)
		assert.Equal(t, enclosed, w.lack(first) == nil, text)
	}
}

func TestTheHintMendsWhatAWindowLacked(t *testing.T) {
	for text, line := range map[string]string{
		"proc.kill(db)@1s..2s":                     " proc.kill(db, outage=true)@1s..2s",
		"net.loss(db, rate=100%)":                  ` thesis.inject("net.loss(db, outage=true, rate=100%)")`,
		"proc.restart(db, signal=SIGINT)@1s..1m0s": " proc.restart(db, outage=true, signal=SIGINT)@1s..1m0s",
	} {
		w := newWorld(t)
		number := w.inject(text, "db")
		assert.NotContains(t, w.hint(w.lack(number)), "outage", "no write was tried")
		w.write("k", "a", oracle.Info)
		hint := w.hint(w.lack(number))
		assert.True(t, strings.HasSuffix(hint, line), hint)
	}
	w := newWorld(t)
	number := w.inject("proc.kill(b)@1s..2s", "b")
	w.write("k", "a", oracle.Ok)
	require.ErrorContains(t, w.lack(number), "0 reads then reached b")
	assert.NotContains(t, w.hint(w.lack(number)), "outage")
}

func TestWhereAttemptsAreEnoughThoseThatAFaultCatchesCount(t *testing.T) {
	for text, enough := range map[string]bool{
		"proc.pause(a, outage=true)": true, "proc.pause(a)": true, "net.duplicate(a)": false,
	} {
		w := newWorld(t)
		w.begin("write", "k", "a")
		w.begin("read", "k", "a")
		w.inject("proc.pause(b)", "b")
		number := w.inject(text, "a")
		assert.Equal(t, enough, w.lack(number) == nil, text)
		assert.EqualValues(t, 2, w.Availability(number).Unknown)
	}
}
