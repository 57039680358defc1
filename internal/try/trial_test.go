package try

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/fault"
)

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
