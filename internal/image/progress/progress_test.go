package progress

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAMeterSumsLayersAndSpacesItsNotes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var notes []string
		m := Start("host:5000/app:1", func(note string) { notes = append(notes, note) })
		m.Advance("a", 1e6, 4e6)
		m.Expect("a", 4e6)
		m.Expect("c", 1e6)
		time.Sleep(time.Second)
		m.Advance("b", 2e6, 2e6)
		m.Advance("a", 4e6, 4e6)
		m.End(nil)
		m.End(errors.ErrUnsupported)
		assert.Equal(t, []string{
			"pulling host:5000/app:1: 1.0 of 5.0 MB", "pulling host:5000/app:1: 3.0 of 7.0 MB",
			"pulling host:5000/app:1: done, 6.0 MB in 1.0s", "pulling host:5000/app:1: stopped",
		}, notes)

		for i, note := range notes {
			image, step, isStep := Parse(note)
			assert.Equal(t, "host:5000/app:1", image)
			if assert.Equal(t, i < 2, isStep, note); isStep {
				assert.Equal(t, []Step{{1, 5}, {3, 7}}[i], step)
			}
		}
	})
}

func TestAPullThatStallsShowsHowFarItCame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		notes := make(chan string, 10)
		m := Start("app", func(note string) { notes <- note })
		m.Advance("a", 1e6, 4e6)
		m.Advance("a", 2e6, 4e6)
		assert.Empty(t, notes)
		time.Sleep(time.Minute)
		require.Len(t, notes, 1)
		assert.Equal(t, "pulling app: 2.0 of 4.0 MB", <-notes)

		m.Advance("a", 3e6, 4e6)
		m.Advance("a", 4e6, 4e6)
		m.End(nil)
		time.Sleep(time.Minute)
		require.Len(t, notes, 2, "a step after the end would bring the bar back")
		assert.Equal(t, "pulling app: 3.0 of 4.0 MB", <-notes)
		assert.Equal(t, "pulling app: done, 4.0 MB in 60.0s", <-notes)
	})
}

func TestOtherNotesAreNoSteps(t *testing.T) {
	for _, note := range []string{"pulling a", "  pulling layers: 1.0 of 2.0 MB", "pulling a: 1.0 of 2.0 MB more"} {
		_, _, isStep := Parse(note)
		assert.False(t, isStep, note)
	}
}
