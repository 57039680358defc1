package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sample = "scripts/tiers/testdata/sample"

// newRun gives the sample tests a log of their own. It returns the file in which they note that they ran.
func newRun(t *testing.T, required string) string {
	notes := filepath.Join(t.TempDir(), "notes")
	t.Setenv("SAMPLE_NOTES", notes)
	t.Setenv("THESIS_TEST_LOG", filepath.Join(t.TempDir(), "log"))
	t.Setenv("THESIS_TEST_DOCKER_HOST", "unused")
	t.Setenv("THESIS_REQUIRE", required)
	return notes
}

func runSample(tiers, pattern string) (string, error) {
	var out strings.Builder
	err := run([]string{tiers, "-run=" + pattern, "./testdata/sample"}, &out)
	return out.String(), err
}

func TestEachTestRunsInOneTier(t *testing.T) {
	notes := newRun(t, "all")
	_, err := runSample("rest", ".")
	require.ErrorContains(t, err, "rest continues a run")

	out, err := runSample("quick", "Plain|Parts")
	require.NoError(t, err, out)
	assert.Contains(t, out, "2 left to the tiers of make test-all\n3 passed, 0 failed, 0 skipped\n")
	out, err = runSample("rest", "Plain|Parts")
	require.NoError(t, err, out)
	assert.Regexp(t, `tier release took \d+s\n5 passed, 0 failed, 0 skipped\n$`, out)
	ran, err := os.ReadFile(notes)
	require.NoError(t, err)
	assert.Equal(t,
		"quick TestPlain\nquick TestParts/plain\nlive TestParts/a|b_(c)/d\nalone TestParts/two_needs\n", string(ran))
}

func TestOnlyTestsThatRanAndPassedAreGreen(t *testing.T) {
	const lacking = "NOT PROVEN without a thing: none for one\n    2 in " + sample + "\n1 passed, 0 failed, 2 skipped\n"
	for name, c := range map[string]struct {
		pattern, required string
		err               error
		says              string
	}{
		"passed":            {"Plain", "all", nil, "1 passed, 0 failed, 0 skipped"},
		"nothing ran":       {"None", "", errRed, "0 passed"},
		"failed":            {"FailsOnce", "", errRed, "its own words"},
		"skipped":           {"Lacking", "", nil, lacking},
		"skipped in CI":     {"Lacking", "all", errRed, "this test needs a thing"},
		"no tier ran it":    {"Lost", "", errRed, "TestLost/quick: its tier never ran it"},
		"go test was wrong": {"Plain|(", "", errRed, "invalid regexp"},
	} {
		t.Run(name, func(t *testing.T) {
			newRun(t, c.required)
			out, err := runSample("all", c.pattern)
			assert.Equal(t, c.err, err, out)
			assert.Contains(t, out, c.says)
		})
	}
}

func TestASkipOrABrokenPackageIsRedInCI(t *testing.T) {
	pass := entry{action: passed, test: test{"p", "A"}}
	for _, other := range []entry{{action: skipped, test: test{"p", "B"}}, {action: failed, test: test{pkg: "q"}}} {
		log := &testLog{last: map[test]entry{pass.test: pass}}
		require.True(t, log.summarize(t.Output(), "release", true))
		log.note(other)
		assert.False(t, log.summarize(t.Output(), "release", true), other)
	}
}

func TestTheLogShowsWhatWasRunning(t *testing.T) {
	newRun(t, "")
	out, err := runSample("quick", "Plain|Dies")
	require.ErrorIs(t, err, errRed)
	assert.Contains(t, out, os.Getenv("THESIS_TEST_LOG"))

	// A restart would have cut the log before any failure was written.
	text, err := os.ReadFile(os.Getenv("THESIS_TEST_LOG"))
	require.NoError(t, err)
	cut, _, _ := strings.Cut(string(text), "\tfailed\t")
	require.NoError(t, os.WriteFile(os.Getenv("THESIS_TEST_LOG"), []byte(cut), 0o644))
	var running strings.Builder
	require.NoError(t, run([]string{"running", os.Getenv("THESIS_TEST_LOG")}, &running))
	assert.Equal(t, "quick\t"+sample+"\nquick\t"+sample+" TestDies\n", running.String())
}
