package judge

import (
	"testing"

	"github.com/thesis/thesis/internal/child"
)

func TestMain(m *testing.M) {
	child.Play(child.Reaper)
	m.Run()
}
