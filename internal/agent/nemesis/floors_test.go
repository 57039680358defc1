package nemesis

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/testenv/fake"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

var oneWrite = schema.Require{WindowWrites: 1}

func TestAnOutageIsNotHeldButTheNextWaitsForAWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, setting{
			faults:  []string{"proc.kill(n1, outage=true)@1s..2s", "proc.kill(n1, outage=true)@2s..3s"},
			require: oneWrite,
		})
		w.do(1500*ms, "write", "n2", oracle.Fail)
		w.do(29990*ms, "write", "n2", oracle.Ok)
		w.do(30500*ms, "write", "n2", oracle.Fail)
		w.play()
		assert.Equal(t, []string{"1s fault n1", "2s heal n1", "30s fault n1", "31s heal n1"}, w.windows())

		w.do(5000*ms, "write", "n2", oracle.Ok)
		assert.Error(t, w.nemesis.Floors.Around(2))
		w.nemesis.AwaitResumed(t.Context())
		assert.NoError(t, w.nemesis.Floors.Around(2))
	})
}

func TestAnOutageWaitsForTheFloorOfAWindowThatItWouldOutlast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, setting{
			faults: []string{"proc.pause(n2)@1s..3s", "proc.kill(n1, outage=true)@2s..4s"}, require: oneWrite,
		})
		w.do(4990*ms, "write", "n3", oracle.Ok)
		w.do(5500*ms, "write", "n3", oracle.Fail)
		w.play()
		assert.Equal(t, []string{"1s fault n2", "5s fault n1", "6s heal n2", "7s heal n1"}, w.windows())
	})
}

func TestAWindowIsHeldForItsTargetsWorkOnlyIfThatIsRequired(t *testing.T) {
	for healed, required := range map[string]bool{"2s heal n2": false, "5s heal n2": true} {
		fake.Run(t, healed, func(t *testing.T) {
			w := start(t, setting{
				faults:  []string{"proc.pause(n2)@1s..2s"},
				require: schema.Require{WindowWrites: 1, FaultedWork: required},
			})
			w.do(1500*ms, "write", "n1", oracle.Ok)
			w.do(4990*ms, "read", "n2", oracle.Ok)
			w.play()
			assert.Equal(t, []string{healed}, w.Timeline(oracle.EventHeal))
		})
	}
}
