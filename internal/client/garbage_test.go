package client

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStoredTextCannotPoseAsOtherValues(t *testing.T) {
	assert.JSONEq(t, `[7, "8,9", "", "null"]`, string(StoredList([]string{"7", "8,9", "", "null"})))
}
