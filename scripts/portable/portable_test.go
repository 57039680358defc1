// Package portable checks that both programs compile for every platform of a
// release. It checks types from source, which costs seconds. go vet compiles every
// dependency first, which costs minutes a platform.
package portable

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
)

// listed is a package, as go list describes it for one platform.
type listed struct {
	ImportPath, Dir  string
	GoFiles, Imports []string
	ImportMap        map[string]string
	Standard         bool
	Module           struct{ Main bool }
	Error            *struct{ Err string }
}

// mayDiffer reports whether a package's functions may compile on one platform and not on another.
func (p listed) mayDiffer() bool {
	return p.Module.Main || !p.Standard && !strings.HasPrefix(p.ImportPath, "golang.org/x/") &&
		slices.ContainsFunc(p.Imports, func(path string) bool {
			return path == "syscall" || strings.HasPrefix(path, "golang.org/x/sys/")
		})
}

type importer func(path string) (*types.Package, error)

func (i importer) Import(path string) (*types.Package, error) { return i(path) }

// checker parses each file once, for all platforms.
type checker struct {
	*testing.T
	positions *token.FileSet
	parsed    map[string]*ast.File
}

func newChecker(t *testing.T) checker {
	testenv.NeedTier(t, testenv.Release)
	return checker{t, token.NewFileSet(), map[string]*ast.File{}}
}

// list returns some packages and all that they import, each after its imports.
func (c checker) list(platform, pattern string) (all []listed) {
	goos, goarch, _ := strings.Cut(platform, "/")
	list := exec.Command("go", "list", "-e", "-deps",
		"-json=ImportPath,Dir,GoFiles,Imports,ImportMap,Standard,Module,Error", pattern)
	list.Dir, list.Stderr = testenv.Root(), os.Stderr
	list.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	out, err := list.Output()
	require.NoError(c, err)
	for dec := json.NewDecoder(bytes.NewReader(out)); dec.More(); {
		var p listed
		require.NoError(c, dec.Decode(&p))
		all = append(all, p)
	}
	require.NotEmpty(c, all)
	return all
}

func (c checker) parse(p listed) (files []*ast.File) {
	for _, name := range p.GoFiles {
		path := filepath.Join(p.Dir, name)
		if c.parsed[path] == nil {
			var err error
			c.parsed[path], err = parser.ParseFile(c.positions, path, nil, parser.SkipObjectResolution)
			require.NoError(c, err)
		}
		files = append(files, c.parsed[path])
	}
	return files
}

func (c checker) errors(platform, pattern string) (found []string) {
	checked := map[string]*types.Package{"unsafe": types.Unsafe}
	for _, p := range c.list(platform, pattern) {
		if p.Error != nil {
			found = append(found, p.Error.Err)
		}
		if p.ImportPath == "unsafe" {
			continue
		}
		config := types.Config{
			IgnoreFuncBodies: !p.mayDiffer(),
			Sizes:            types.SizesFor("gc", filepath.Base(platform)),
			Error:            func(err error) { found = append(found, err.Error()) },
			Importer: importer(func(path string) (*types.Package, error) {
				if vendored, ok := p.ImportMap[path]; ok {
					path = vendored
				}
				if checked[path] == nil {
					return nil, fmt.Errorf("%s was not listed", path)
				}
				return checked[path], nil
			}),
		}
		checked[p.ImportPath], _ = config.Check(p.ImportPath, c.positions, c.parse(p), nil)
	}
	return found
}

func TestBothProgramsCompileForEveryPlatform(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(200))
	platforms, err := os.ReadFile(filepath.Join("..", "platforms"))
	require.NoError(t, err)
	require.Contains(t, string(platforms), "windows/")
	c := newChecker(t)
	for platform := range strings.FieldsSeq(string(platforms)) {
		if platform != runtime.GOOS+"/"+runtime.GOARCH {
			assert.Empty(t, c.errors(platform, "./cmd/..."), platform)
		}
	}
}

func TestTheCheckCanFire(t *testing.T) {
	const control = "./scripts/portable/testdata/linuxonly"
	c := newChecker(t)
	assert.Empty(t, c.errors("linux/arm64", control))
	found := strings.Join(c.errors("darwin/arm64", control), "\n")
	assert.Contains(t, found, "undefined: syscall.Gettid")
	assert.Contains(t, found, "undefined: onLinux")
}
