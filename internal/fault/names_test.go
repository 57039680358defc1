package fault

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// namesIn lists the strings of a Go source that are the name of a kind, or the prefix of a family.
func namesIn(source []byte) (names []string) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	for _, tok, literal := s.Scan(); tok != token.EOF; _, tok, literal = s.Scan() {
		text, _ := strconv.Unquote(literal)
		if slices.ContainsFunc(Kinds, func(k Kind) bool {
			return text == k.Name || strings.HasSuffix(text, ".") && strings.HasPrefix(k.Name, text)
		}) {
			names = append(names, text)
		}
	}
	return names
}

func TestAKindIsNamedOnlyWhereItIsDeclared(t *testing.T) {
	control := `strings.HasPrefix(kind, "disk.") || kind == "proc.pause" || kind == "disk" // "net.loss"`
	require.Equal(t, []string{"disk.", "proc.pause"}, namesIn([]byte(control)))

	// Some sysctls start as a family does.
	sysctls := regexp.MustCompile(`(?i)sysctl`)
	var declared, want []string
	internal := os.DirFS("..")
	require.NoError(t, fs.WalkDir(internal, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") ||
			strings.HasPrefix(path, "testenv/") {
			return err
		}
		source, err := fs.ReadFile(internal, path)
		for _, name := range namesIn(source) {
			declaration := regexp.MustCompile(`Kind\{\s+Name: +` + regexp.QuoteMeta(strconv.Quote(name)))
			if declaration.Match(source) {
				declared = append(declared, name)
			} else if name != "net." || !sysctls.Match(source) {
				t.Errorf("%s has %q: decide by a field of Kind", path, name)
			}
		}
		return err
	}))
	for _, k := range Kinds {
		want = append(want, k.Name)
	}
	assert.ElementsMatch(t, want, declared)
}
