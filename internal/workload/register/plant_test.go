package register

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/workload/workloadtest"
)

func TestAPlantedReadIsCertainlyStale(t *testing.T) {
	history, _ := workloadtest.Records(t, goodRegister)
	says, planted := workloadtest.Plant(t, Type.Checks(nil), history)
	assert.Equal(t, "the read #10 of k returns the replaced value 1", says)
	assert.NoError(t, confirm(planted[4:], planted))

	for why, text := range map[string]string{
		"writes that overlap may land in either order": `1 invoke write 1; 2 invoke write 2; 1 ok write 1; 2 ok write 2;
			1 invoke read null; 1 ok read 2`,
		"a read may come before a write that it overlaps": `1 invoke write 1; 1 ok write 1; 2 invoke write 2;
			1 invoke read null; 2 ok write 2; 1 ok read 2`,
	} {
		history, _ = workloadtest.Records(t, text)
		says, _ = workloadtest.Plant(t, Type.Checks(nil), history)
		assert.Empty(t, says, why)
	}
}
