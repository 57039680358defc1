package verdict

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestAPassTellsWhatItsBootWaitedForAndWentOnWithout(t *testing.T) {
	r := dbKilled().busy().add(-2, oracle.Event{
		Type: schema.EventHealthWaited, Service: "db", Message: "it did not listen on port 9",
		Figures: figures{"duration": int64(9987 * time.Millisecond)},
	}).add(-1, oracle.Event{Type: schema.EventPassedOver, Service: "cache", Message: "cache was unhealthy"}).decide(t)
	require.Equal(t, schema.Pass, r.Verdict)
	require.Len(t, told(r, "health-waited"), 1)
	assert.Contains(t, told(r, "health-waited")[0],
		"10s for Docker's schedule of the health check of db, since it did not")
	assert.Len(t, told(r, "passed-over"), 1)
}

func TestAPassTellsOfASecondStart(t *testing.T) {
	r := dbKilled().busy().add(-1, oracle.Event{Type: schema.EventStartedEarly, Message: "job failed"}).decide(t)
	require.Equal(t, schema.Pass, r.Verdict)
	require.Len(t, told(r, "started-early"), 1)
	assert.Contains(t, told(r, "started-early")[0], "job failed")
}
