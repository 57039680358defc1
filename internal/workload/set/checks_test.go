package set

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/workload/workloadtest"
)

func TestSetWitnesses(t *testing.T) {
	for lines, holds := range map[string]bool{
		"add 1; final read []":      true,
		"add 1; read []":            false,
		"info add 1; final read []": false,
		"add 1; final read [1]":     false,
		"fail add 1; read [1]":      true,
		"read [1]; add 1":           true,
		"info add 1; read [1]":      false,
	} {
		_, ops := workloadtest.InTurn(t, strings.Split(lines, ";")...)
		require.Equal(t, holds, Type.Checks(nil).Confirm(ops, ops) == nil, lines)
	}
}

func TestAPlantedLossIsRealAndNeedsAPlace(t *testing.T) {
	workloadtest.Plants(t, Type.Checks(nil), "lacks the acknowledged element 1",
		"add 1", "info add 2", "final read [1,2]")
}

func TestAnOptionsWitnessHoldsOnlyUnderThatOption(t *testing.T) {
	const forbids, keeps, promises = `{"duplicates":"forbid"}`, `{"seen":"stays"}`, `{"within":"1s"}`
	for lines, under := range map[string]string{
		"add 1; read [1,1]":                   forbids,
		"add 1; info add 1; read [1,1]":       "",
		"info add 1; read [1]; final read []": keeps,
		"info add 1; final read []; read [1]": "",
		"info add 1; read [1]; read []":       "",
		"add 1; add 2; read [2]":              promises,
		"add 1; add 2; read [1]":              "",
	} {
		_, ops := workloadtest.InTurn(t, strings.Split(lines, ";")...)
		for i := range ops {
			ops[i].Start, ops[i].End = int64(i)*1e9, int64(i)*1e9
		}
		for _, options := range []string{"{}", forbids, keeps, promises} {
			require.Equal(t, options == under, Type.Checks([]byte(options)).Confirm(ops, ops) == nil, lines+" "+options)
		}
	}
}
