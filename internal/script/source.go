package script

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"

	"github.com/thesis/thesis/internal/text"
)

// MaxSource is the most bytes that a source may have.
const MaxSource = 256 << 10

var errLong = fmt.Errorf("a program may have at most %d KiB", MaxSource>>10)

// Text returns the source in a file, however an editor saved it.
func Text(raw []byte) (string, error) {
	if len(raw) > 4*MaxSource+2 {
		return "", errLong
	}
	source := text.DecodeLines(raw)
	switch {
	case !utf8.ValidString(source) || strings.Contains(source, "\x00"):
		return "", errors.New("it is not text: save it as UTF-8")
	case len(source) > MaxSource:
		return "", errLong
	}
	return source, nil
}

// SyntaxError is a source that cannot be a program.
type SyntaxError struct {
	Name         string
	Line, Column int
	Message      string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s", e.Name, e.Line, e.Column, e.Message)
}

// Check compiles a source and runs none of it. An error other than a
// *SyntaxError means that the host could not tell.
func Check(name, source string) error {
	outcome := converse(context.Background(), Program{Name: name, Source: source}, true)
	switch outcome.End {
	case Returned:
		return nil
	case Threw:
		return outcome.Err
	case Exceeded:
		return &SyntaxError{name, 1, 1, "cannot be compiled: " + outcome.Message}
	default:
		return fmt.Errorf("checking %s: %s", name, outcome)
	}
}

// opening shares the source's first line, so that lines keep their numbers.
const opening = "(async function () {"

// compile returns a program whose value is the function that has source for a body.
func compile(name, source string) (*goja.Program, *SyntaxError) {
	if strings.HasPrefix(source, "#!") {
		source = "//" + source[2:]
	}
	tree, err := goja.Parse(name, opening+source+"\n})", parser.WithDisableSourceMaps)
	if err != nil {
		return nil, located(name, source, err)
	}
	if !isOneFunction(tree) {
		return nil, &SyntaxError{name, 1, 1, "a } closes more than the program has opened"}
	}
	program, err := goja.CompileAST(tree, true)
	if err != nil {
		return nil, located(name, source, err)
	}
	return program, nil
}

func isOneFunction(tree *ast.Program) bool {
	statement, ok := tree.Body[0].(*ast.ExpressionStatement)
	if ok {
		_, ok = statement.Expression.(*ast.FunctionLiteral)
	}
	return ok && len(tree.Body) == 1
}

// located places a compiler's error in the source as it was written.
func located(name, source string, err error) *SyntaxError {
	syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err)
	if !ok {
		return &SyntaxError{name, 1, 1, err.Error()}
	}
	offset, message := max(syntax.Offset-len(opening), 0), syntax.Message
	if offset > len(source) {
		offset = len(strings.TrimRight(source, " \t\r\n"))
		message = "the program ends too soon, or its brackets do not match"
	}
	before, after := source[:offset], source[offset:]
	ofModules := strings.HasPrefix(after, "import") || strings.HasPrefix(after, "export")
	if message == "Unexpected reserved word" && ofModules {
		message = "there are no modules: a program is the body of a function, and all that it may call is global"
	}
	line := before[strings.LastIndex(before, "\n")+1:]
	message = text.Clip(message, maxMessage)
	return &SyntaxError{name, strings.Count(before, "\n") + 1, utf8.RuneCountInString(line) + 1, message}
}
