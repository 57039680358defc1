package try

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/pkg/schema"
)

func TestARowTellsOfRestartsAndOfOthersThatItsFaultFellOn(t *testing.T) {
	var seen timeline
	r := &seen.result
	r.Name, r.Verdict, r.Ops.Ok, r.Notes = "world-0002", schema.Pass, 2, make([]schema.Note, 1)
	r.Notes[0].Kind, r.Notes[0].Text = "restarts", "api was restarted 5 times, by its policy"
	trial := Trial{Service: "web", Also: []string{"log"}}
	trial.read(seen, "")
	assert.Equal(t, "also on log: 2 runs passed, the longest in 0.00s; api was restarted 5 times", trial.Detail)
}

func TestAPartitionIsTriedOnceOnServicesThatShareANetwork(t *testing.T) {
	partitions := func(services ...string) (told []string) {
		for _, trial := range trialsOf(services, fault.Sharing{"log": "web", "web": "web"}) {
			if trial.Fault == "net.partition" {
				told = append(told, fmt.Sprint(trial.Service, trial.Also))
			} else {
				assert.Empty(t, trial.Also)
			}
		}
		return told
	}
	assert.Equal(t, []string{"db[]", "web[log]"}, partitions("db", "log", "web"))
	assert.Equal(t, []string{"log[web]"}, partitions("log"))
}
