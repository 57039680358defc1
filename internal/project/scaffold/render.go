package scaffold

import (
	"embed"
	"slices"
	"strconv"
	"strings"
	"text/template"
)

//go:embed templates
var templates embed.FS

// commentWidth is where a guess is broken in a file.
const commentWidth = 100

var plain = lazy(`^([a-zA-Z/]|\./|-[a-z])([\w./:-]*[\w/])?$`)

// scalar quotes a text unless YAML is sure to read it as itself.
func scalar(text string) string {
	special := []string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
	switch quoted := strconv.Quote(text); {
	case plain().MatchString(text) && !slices.Contains(special, strings.ToLower(text)):
		return text
	case strings.Contains(text, `"`) && strconv.CanBackquote(text):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	default:
		return quoted
	}
}

func list(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = scalar(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// comments spells the guesses about a key as whole lines.
func (d *draft) comments(key string, indent int) string {
	var b strings.Builder
	margin := strings.Repeat(" ", indent)
	for _, guess := range d.Guesses[key] {
		line := margin + "# GUESS:"
		for word := range strings.FieldsSeq(guess) {
			if len(line)+len(word) >= commentWidth {
				b.WriteString(line + "\n")
				line = margin + "#  "
			}
			line += " " + word
		}
		b.WriteString(line + "\n")
	}
	return b.String()
}

// render adds the files that come from templates.
func (d *draft) render() error {
	funcs := template.FuncMap{"scalar": scalar, "list": list, "guesses": d.comments}
	all, err := template.New("").Funcs(funcs).ParseFS(templates, "templates/*")
	if err != nil {
		return err
	}
	for name, wanted := range map[string]bool{
		"thesis.yaml": true, OverrideFile: d.Marks != nil, RequestFile: d.Setup != nil && !d.has(RequestFile),
	} {
		if !wanted {
			continue
		}
		var text strings.Builder
		if err := all.ExecuteTemplate(&text, name+".tmpl", d); err != nil {
			return err
		}
		d.Files[name] = []byte(text.String())
	}
	return nil
}
