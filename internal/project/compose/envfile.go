package compose

import (
	"maps"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/types"
)

// readDotEnv adds the variables of a folder's .env that are not set yet.
func (r *reader) readDotEnv(dir string) {
	if path := filepath.Join(dir, ".env"); isFile(path) {
		types.Mapping(r.vars.values).Merge(r.readEnvFile(path, spot{}, r.vars.values))
	}
}

// envText returns the text of a file of variables, which is empty if it is refused.
func (r *reader) envText(path string, from spot) string {
	text, err := readText(path)
	if err != nil {
		r.fail(from, "create the file, or mark it `required: false`",
			"cannot read %s: %v", r.vars.hide(r.name(path)), err)
	}
	return string(text)
}

// readEnvFile parses a file of variables, whose values may use those in known. It gives
// compose-go one statement at a time, to count what each expands to and to know its line.
func (r *reader) readEnvFile(path string, from spot, known ...map[string]string) map[string]string {
	at, values := spot{file: r.name(path), line: 1}, map[string]string{}
	outer := lookupIn(known...)
	var c cost
	counted := func(name string) (string, bool) {
		value, set := outer(name)
		r.vars.use(name)
		if !set {
			// The parser takes it from values.
			value = values[name]
		}
		if !r.countBytes(at, c.ofValue(value)) {
			return "", true
		}
		return value, set
	}
	for rest := r.envText(path, from); rest != ""; {
		statement, literal := firstStatement(rest)
		if c = (cost{bytes: int64(len(statement))}); !literal {
			c = costOf(statement)
		}
		if c.refusal != "" {
			r.fail(at, sizeHint, "%s", c.refusal)
			return nil
		}
		if !r.countBytes(at, c.bytes) {
			return nil
		}
		r.vars.begin()
		err := dotenv.ParseWithFormat(strings.NewReader(statement+"\n"), "", values, counted, dotenv.DotEnv)
		if err != nil {
			// The parser's own message quotes the line, which may be a secret.
			p, found := r.vars.explain(err)
			if !found || p.blank {
				p.message, p.hint = "this line is not NAME=value", "close any open quote, and start a comment with #"
			}
			r.fail(at, p.hint, "%s", p.message)
			return nil
		}
		r.noteBlanksIn(statement, at, outer)
		at.line, rest = at.line+strings.Count(statement, "\n"), rest[len(statement):]
	}
	return values
}

var statementName = regexp.MustCompile(`^\s*(?:export\s+)?([^\s=:]+)`)

// noteBlanksIn follows the parsing of a statement. What is set already keeps its value, and so stays complete.
func (r *reader) noteBlanksIn(statement string, at spot, known func(string) (string, bool)) {
	origin, incomplete := r.vars.incomplete[r.vars.lastIncomplete]
	for _, name := range r.vars.unset {
		origin, incomplete = at, true
		isWhole := strings.Contains(statement, "=$"+name) && name == strings.ToUpper(name)
		if isWhole || strings.Contains(statement, "${"+name) {
			r.noteBlank(at, name)
		} else {
			// This may well be the end of a password.
			r.note(at, "what follows a $ here names no variable that is set, and is blank; "+
				"in single quotes it would stay")
		}
	}
	if m := statementName.FindStringSubmatch(statement); incomplete && m != nil {
		if _, set := known(m[1]); !set {
			r.vars.incomplete[m[1]] = origin
		}
	}
}

var upToQuote = regexp.MustCompile(`^[^\n#=:]*[=:][\t\v\f\r \x{85}\x{A0}]*["']`)

// firstStatement returns a text's first line or, if that has a quoted value, all up to the
// closing quote. A literal statement is a comment or has single quotes, so nothing in it is filled in.
func firstStatement(text string) (statement string, literal bool) {
	start := upToQuote.FindString(text)
	if start == "" {
		line, _, _ := strings.Cut(text, "\n")
		return text[:min(len(line)+1, len(text))], strings.HasPrefix(strings.TrimSpace(line), "#")
	}
	quote, end := start[len(start)-1], len(start)
	for ; end < len(text) && text[end] != quote; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	return text[:min(end+1, len(text))], quote == '\''
}

// readEnvFiles puts each active service's env_file entries under its environment.
func (r *reader) readEnvFiles() {
	for _, name := range r.active {
		config := r.project.Services[name]
		own, all := config.Environment.Resolve(lookupIn(r.vars.values)).ToMapping(), types.Mapping{}
		for _, file := range config.EnvFiles {
			at := r.service(name, "env_file")
			switch {
			case r.size.Excess() != "", !bool(file.Required) && !exists(file.Path):
			case file.Format == "raw":
				maps.Copy(all, r.readRawEnvFile(file.Path, at))
			case file.Format == "" || file.Format == dotenv.DotEnv:
				maps.Copy(all, r.readEnvFile(file.Path, at, r.vars.values, own, all))
			default:
				r.fail(at, "leave format out, or make it raw", "service %s: unknown env_file format", name)
			}
		}
		config.Environment = all.ToMappingWithEquals().OverrideBy(config.Environment)
		r.project.Services[name] = config
	}
}

// readRawEnvFile takes each value as it stands, quotes and $ included.
func (r *reader) readRawEnvFile(path string, from spot) map[string]string {
	at, values := spot{file: r.name(path)}, map[string]string{}
	for line := range strings.SplitSeq(r.envText(path, from), "\n") {
		name, value, ok := strings.Cut(strings.TrimLeft(line, " \t"), "=")
		if !ok {
			value, ok = r.vars.values[name]
		}
		if at.line++; !r.countBytes(at, int64(max(len(line), len(value))+1)) {
			return nil
		}
		if ok && name != "" && name[0] != '#' {
			values[name] = value
		}
	}
	return values
}
