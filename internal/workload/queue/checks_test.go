package queue

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/workloadtest"
)

const (
	exactly = `{"delivery":"exactly-once"}`
	atMost  = `{"delivery":"at-most-once"}`
	atLeast = `{}`
	prompt  = `{"within":"1s"}`
)

func TestAWitnessHoldsOnlyUnderTheOptionsThatItBreaks(t *testing.T) {
	every, lossless := []string{atLeast, exactly, atMost, prompt}, []string{atLeast, exactly, prompt}
	for lines, under := range map[string][]string{
		"enqueue 1; dequeue 1; final dequeue null":                  nil,
		"fail enqueue 1; dequeue 1":                                 every,
		"dequeue 1; info enqueue 1":                                 every,
		"enqueue 1; dequeue 1; dequeue 1":                           {exactly, atMost},
		"enqueue 1; info enqueue 1; dequeue 1; dequeue 1":           nil,
		"enqueue 1; final dequeue null":                             lossless,
		"enqueue 1; enqueue 2; final drain [2]":                     lossless,
		"enqueue 1; dequeue null":                                   nil,
		"info enqueue 1; final dequeue null":                        nil,
		"final dequeue null; enqueue 1":                             nil,
		"enqueue 1; info dequeue null; final dequeue null":          nil,
		"enqueue 1; enqueue 2; info drain null; final drain []":     nil,
		"enqueue 1; enqueue 2; final dequeue null; final dequeue 2": nil,
		"enqueue 1; enqueue 2; dequeue null; dequeue 1":             {prompt},
		"enqueue 1; info dequeue null; dequeue null; dequeue 1":     nil,
	} {
		_, ops := workloadtest.InTurn(t, strings.Split(lines, ";")...)
		for i := range ops {
			ops[i].Start, ops[i].End = int64(i)*1e9, int64(i)*1e9
		}
		for _, options := range every {
			holds := Type.Checks([]byte(options)).Confirm(ops, ops) == nil
			require.Equal(t, slices.Contains(under, options), holds, "%s %s", lines, options)
		}
	}
}

func TestAWitnessMustCiteAnElementThatIsMissing(t *testing.T) {
	_, ops := workloadtest.InTurn(t, "enqueue 1", "dequeue 1", "enqueue 2", "final dequeue null")
	confirm := Type.Checks(nil).Confirm
	require.NoError(t, confirm(ops[2:], ops))
	require.Error(t, confirm(slices.Delete(slices.Clone(ops), 2, 3), ops))
}

func TestWhatIsPlantedSuitsTheDeliveryAndTheHistory(t *testing.T) {
	good := []string{"enqueue 1", "dequeue 1", "final dequeue null"}
	workloadtest.Plants(t, Type.Checks(nil), "element 1 never comes out", append(good[:2:2], good[1:]...)...)
	workloadtest.Plants(t, Type.Checks([]byte(atMost)), "element 1 comes out of  twice", good...)
	workloadtest.Plants(t, Type.Checks(nil), "nobody enqueued", append(good, "info dequeue null")...)
}

func TestTheChartShowsWhatWasLeftAndWhatCameAgain(t *testing.T) {
	_, ops := workloadtest.InTurn(t,
		"enqueue 1", "enqueue 2", "dequeue 1", "dequeue 1", "dequeue 9", "info dequeue null")
	last := map[string]float64{}
	for _, line := range chart(nil, ops, ops).Lines {
		last[line.Name] = line.Points[len(line.Points)-1].Value
	}
	require.Equal(t, map[string]float64{
		"waiting": 1, "dequeues of unknown outcome": 1, "came out again": 1, "came out and not enqueued": 1,
	}, last)
	require.Contains(t, chart(nil, ops, ops).Lines[0].Points, workload.Point{At: 3, Value: 2})
}

func TestOperationsAreWorded(t *testing.T) {
	_, ops := workloadtest.Records(t, "0 invoke enqueue 1; 0 ok enqueue 1; 0 invoke dequeue null; 0 ok dequeue 1;"+
		"0 invoke dequeue null; 0 ok dequeue null; 0 invoke dequeue null")
	var phrases []string
	for _, op := range ops {
		phrases = append(phrases, Type.Steps(op)...)
	}
	require.Equal(t, []string{"enqueue 1 to k", "dequeue k → 1", "dequeue k → empty", "dequeue k"}, phrases)
}
