// Package docs keeps the manual true.
package docs

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the manual")

// sources returns the repository's text files by their paths from its top.
func sources(t *testing.T) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(".."), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (slices.Contains([]string{".git", "bin", "dist"}, entry.Name()) || strings.HasSuffix(path, ".prothesis/runs")):
			return fs.SkipDir
		case entry.Type().IsRegular():
			data, err := os.ReadFile(filepath.Join("..", path))
			if !slices.Contains(data, 0) {
				files[path] = string(data)
			}
			return err
		}
		return nil
	}))
	return files
}

var (
	id      = regexp.MustCompile(`\b(?:D|OQ)-\d{3}\b`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	link    = regexp.MustCompile(`\]\(([^)#\s:]*)(?:#([^)]*))?\)`)
)

// badIDs lists the ids that are cited and not defined, or are defined twice.
func badIDs(files map[string]string) (bad []string) {
	defined := map[string]int{}
	for ledger, prefix := range map[string]string{"DECISIONS.md": "D-", "OPEN_QUESTIONS.md": "OQ-"} {
		for _, m := range heading.FindAllStringSubmatch(files[ledger], -1) {
			if strings.HasPrefix(m[1], prefix) {
				defined[id.FindString(m[1])]++
			}
		}
	}
	for path, text := range files {
		for _, cited := range id.FindAllString(text, -1) {
			if defined[cited] != 1 {
				bad = append(bad, path+": "+cited)
			}
		}
	}
	return bad
}

func TestEveryCitedIDResolves(t *testing.T) {
	files := sources(t)
	require.NotEmpty(t, id.FindString(files["DECISIONS.md"]))
	require.NotEmpty(t, id.FindString(files["OPEN_QUESTIONS.md"]))
	assert.Empty(t, badIDs(files))

	files["new.go"] = "// See D-" + "999."
	assert.NotEmpty(t, badIDs(files), "the check can fire")
}

func anchors(text string) (all []string) {
	punctuation := regexp.MustCompile(`[^\w\- ]`)
	for _, m := range heading.FindAllStringSubmatch(text, -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return all
}

func TestEveryLinkResolvesAndEveryPageIsListed(t *testing.T) {
	files := sources(t)
	for path, text := range files {
		if filepath.Ext(path) != ".md" {
			continue
		}
		for _, m := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			_, err := os.Stat(filepath.Join("..", target))
			assert.NoError(t, err, path)
			if m[2] != "" {
				assert.Contains(t, anchors(files[target]), m[2], "%s links to %s", path, target)
			}
		}
		if filepath.Dir(path) == "docs" {
			assert.True(t, strings.Contains(files["README.md"], "("+path+")"), "README.md does not list %s", path)
		}
	}
}

func TestTheReasonCodesAreThoseOfTheProgram(t *testing.T) {
	data, err := os.ReadFile("reasons.md")
	require.NoError(t, err)
	const rule = "|---|---|---|---|\n"
	head, _, found := strings.Cut(string(data), rule)
	require.True(t, found)
	want := head + rule
	for _, c := range schema.Codes() {
		want += fmt.Sprintf("| `%s` | %d | %s | %s |\n", c.Code, c.Verdict.ExitCode(), c.Meaning, c.Hint)
	}
	if *update {
		require.NoError(t, os.WriteFile("reasons.md", []byte(want), 0o644))
		return
	}
	assert.Equal(t, want, string(data), "run: go test ./docs -update")
}
