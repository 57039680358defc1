// Package html draws evidence as one HTML file that needs no network.
//
// All but the log viewer is drawn here, so a page says what it has to where
// scripts are forbidden. Every list on a page is bounded, and says what it left out.
package html

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"
	"sync"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

//go:embed assets
var assets embed.FS

// Report is a finished page.
type Report struct {
	HTML []byte
	// Damage is set if some evidence did not verify. The page says so too.
	Damage error
}

// IsReport tells a page of this package from any other file, by its first 512 bytes.
func IsReport(head []byte) bool {
	return bytes.Contains(head, []byte(`<meta name="generator" content="thesis">`))
}

// Absent is the page that stands in for a report which a command did not draw.
func Absent(command string, why schema.Reason) ([]byte, error) {
	return render(why.Code.Verdict().String()+": no report", "absent", map[string]any{"Command": command, "Why": why})
}

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(templateFuncs()).ParseFS(assets, "assets/*.html"))
})

// asset returns a file with the line ends that a browser would hash.
func asset(name string) string {
	data, err := assets.ReadFile("assets/" + name)
	if err != nil {
		panic(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// policy lets a page use its own script and style, and nothing else.
func policy(script, style string) string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data:; "+
		"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'", hash(script), hash(style))
}

// render makes a page whose body is the named template. Whatever the data holds,
// the page is valid UTF-8 without a character that hides or reorders text.
func render(title, name string, data any) ([]byte, error) {
	var body, page bytes.Buffer
	if err := templates().ExecuteTemplate(&body, name, data); err != nil {
		return nil, fmt.Errorf("drawing the report: %w", err)
	}
	script, style := asset("report.js"), asset("report.css")
	err := templates().ExecuteTemplate(&page, "page", map[string]any{
		"Title": title, "Policy": policy(script, style),
		"Script": template.JS(script), "Style": template.CSS(style), "Body": template.HTML(body.String()),
	})
	return []byte(text.Escape(strings.ReplaceAll(page.String(), "\r\n", "\n"))), err
}
