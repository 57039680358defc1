package released

import (
	"bytes"
	"go/ast"
	"go/format"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"

	"github.com/thesis/thesis/internal/testenv"
)

const module = "github.com/thesis/thesis"

func TestEveryDeclarationOfPkgRemains(t *testing.T) {
	today := declarations(t)
	eachRelease(t, func(t *testing.T, r release) {
		was := r.recorded(t, "pkg.txtar", func() []byte { return today })
		l := newLoader()
		assert.Empty(t, incompatible(l.load(t, was), l.load(t, today)))
	})
}

func TestAChangedDeclarationIsNoticed(t *testing.T) {
	t.Parallel()
	was, l := string(declarations(t)), newLoader()
	for _, c := range []struct{ old, new, want string }{
		{"func WorldDir(", "func Added() {}\nfunc WorldDir(", ""},
		{"func WorldDir(", "func WorldFolder(", "WorldDir: removed"},
		{"func WorldDir(n int)", "func WorldDir(n int64)", "WorldDir: changed"},
		{`"thesis.world/1"`, `"thesis.world/2"`, "WorldSchema: value changed"},
		{"LogTail ", "logTail ", "Reason.LogTail: removed"},
	} {
		changes := incompatible(l.load(t, []byte(was)), l.load(t, []byte(strings.Replace(was, c.old, c.new, 1))))
		assert.Contains(t, changes, c.want)
		assert.Equal(t, c.want == "", changes == "", changes)
	}
}

// declarations returns the source of pkg/ without its comments, and with its functions emptied.
// Source, unlike the compiler's export data, can be read by every later Go.
func declarations(t *testing.T) []byte {
	var archive txtar.Archive
	root, fset := os.DirFS(testenv.Root()), token.NewFileSet()
	require.NoError(t, fs.WalkDir(root, "pkg", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(fset, path.Join(testenv.Root(), name), nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok {
				f.Body = &ast.BlockStmt{}
			}
		}
		var text bytes.Buffer
		err = format.Node(&text, token.NewFileSet(), file)
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: text.Bytes()})
		return err
	}))
	return txtar.Format(&archive)
}

// loader type-checks declarations. What they import from outside the module is today's, and is read once.
type loader struct {
	fset    *token.FileSet
	outside types.Importer
}

func newLoader() loader {
	fset := token.NewFileSet()
	return loader{fset, importer.ForCompiler(fset, "gc", func(pkg string) (io.ReadCloser, error) {
		file, err := exec.Command("go", "list", "-export", "-f", "{{.Export}}", pkg).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	})}
}

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

func (l loader) load(t *testing.T, declarations []byte) *apidiff.Module {
	files := map[string][]*ast.File{}
	for _, f := range txtar.Parse(declarations).Files {
		file, err := parser.ParseFile(l.fset, f.Name, f.Data, parser.SkipObjectResolution)
		require.NoError(t, err)
		pkg := path.Join(module, path.Dir(f.Name))
		files[pkg] = append(files[pkg], file)
	}
	checked, config := map[string]*types.Package{}, types.Config{IgnoreFuncBodies: true}
	config.Importer = importerFunc(func(pkg string) (_ *types.Package, err error) {
		if files[pkg] == nil {
			return l.outside.Import(pkg)
		}
		if checked[pkg] == nil {
			checked[pkg], err = config.Check(pkg, l.fset, files[pkg], nil)
		}
		return checked[pkg], err
	})
	m := &apidiff.Module{Path: module}
	for name := range files {
		pkg, err := config.Importer.Import(name)
		require.NoError(t, err)
		m.Packages = append(m.Packages, pkg)
	}
	require.NotEmpty(t, m.Packages)
	return m
}

func incompatible(was, now *apidiff.Module) (text string) {
	for _, change := range apidiff.ModuleChanges(was, now).Changes {
		if !change.Compatible {
			text += change.Message + "\n"
		}
	}
	return text
}
