package register

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/workload/workloadtest"
	"github.com/thesis/thesis/pkg/oracle"
)

const goodRegister = `1 invoke write 1; 1 ok write 1; 2 invoke cas [1,2]; 2 info cas [1,2]; 1 invoke read null; 1 ok read 2;
	1 invoke write 3; 1 fail write 3; 1 invoke write 4; 1 ok write 4; 1 invoke read null; 1 ok read 4`

var replay, confirm = initial(empty).replay, initial(empty).confirm

func TestOnlyATrueCertificateReplays(t *testing.T) {
	_, ops := workloadtest.Records(t, goodRegister)
	require.NoError(t, replay(ops, []int64{0, 2, 4, 8, 10}))
	for says, certificate := range map[string][]int64{
		"leaves out #0":          nil,
		"leaves out #10":         {0, 2, 4, 8},
		"where k holds 1":        {0, 4, 8, 10},
		"where k holds null":     {2, 0, 4, 8, 10},
		"#6 is placed twice, or": {0, 2, 4, 6, 8, 10},
		"#10 is placed twice":    {0, 2, 4, 8, 10, 10},
		"began when it had":      {8, 10, 0, 2, 4},
	} {
		assert.ErrorContains(t, replay(ops, certificate), says)
	}
}

func TestNoPartOfAGoodHistoryIsAWitness(t *testing.T) {
	_, ops := workloadtest.Records(t, goodRegister)
	for subset := range 1 << len(ops) {
		var witness []oracle.Op
		for i, op := range ops {
			if subset>>i&1 == 1 {
				witness = append(witness, op)
			}
		}
		assert.Error(t, confirm(witness, ops), witness)
	}
}
