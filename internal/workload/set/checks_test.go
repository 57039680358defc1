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
	workloadtest.Plants(t, Type.Checks(nil), "lacks the acknowledged element 1", "add 1", "info add 2", "final read [1,2]")
}
