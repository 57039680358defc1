// Package sample holds tests for the runner's own tests to run.
package sample

import (
	"errors"
	"os"
	"testing"

	"github.com/thesis/thesis/internal/testenv"
)

var tier = os.Getenv(testenv.TierVariable)

func TestPlain(t *testing.T) { note(t) }

func TestParts(t *testing.T) {
	t.Run("plain", note)
	t.Run("a|b (c)/d", func(t *testing.T) {
		t.Parallel()
		testenv.NeedTier(t, testenv.Live)
		note(t)
	})
	t.Run("two needs", func(t *testing.T) {
		testenv.NeedTier(t, testenv.Live)
		testenv.NeedTier(t, testenv.Alone)
		note(t)
	})
}

// note records that a test ran to its end, and in which tier.
func note(t *testing.T) {
	file, err := os.OpenFile(os.Getenv("SAMPLE_NOTES"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.WriteString(tier + " " + t.Name() + "\n"); err != nil {
		t.Fatal(err)
	}
}

func TestLacking(t *testing.T) {
	for _, name := range []string{"one", "two"} {
		t.Run(name, func(t *testing.T) { testenv.Need(t, "a thing", errors.New("none for "+name)) })
	}
}

// The tier cannot find a subtest whose name has changed.
func TestLost(t *testing.T) {
	t.Run(tier, func(t *testing.T) { testenv.NeedTier(t, testenv.Live) })
}

func TestFailsOnce(t *testing.T) {
	t.Run("later", func(t *testing.T) { testenv.NeedTier(t, testenv.Live) })
	if tier == string(testenv.Quick) {
		t.Error("its own words")
	}
}

func TestDies(*testing.T) { os.Exit(3) }
