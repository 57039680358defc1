package http

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/thesis/thesis/internal/client"
)

// template is a request as it is written. In its texts $name stands for a variable of the operation,
// ${name|base64} encodes one, and $$ is a dollar sign.
type template struct {
	Method  string                   `json:"method"`
	Path    string                   `json:"path"`
	Body    string                   `json:"body"`
	Headers map[string]client.Secret `json:"headers,omitempty"`
}

var (
	placeholder = regexp.MustCompile(`\$(?:\$|(\w+)|\{(\w+)(?:\|(\w+))?\})`)
	// mention finds a name behind a dollar sign, even one that is escaped.
	mention = regexp.MustCompile(`\$\{?(\w+)`)
)

func (t template) isGiven() bool { return t.Path != "" || t.Body != "" || len(t.Headers) > 0 }

func (t template) orPost() template {
	t.Method = cmp.Or(t.Method, http.MethodPost)
	return t
}

// texts joins all in which variables may stand.
func (t template) texts() string {
	texts := []string{t.Path, t.Body}
	for _, name := range slices.Sorted(maps.Keys(t.Headers)) {
		texts = append(texts, t.Headers[name].Text())
	}
	return strings.Join(texts, " ")
}

// validate demands that a template can be sent, and uses no variables but the given ones.
func (t template) validate(name string, variables ...string) error {
	if !strings.HasPrefix(t.Path, "/") || strings.ContainsAny(t.Path, " \t\r\n") {
		return fmt.Errorf("%s needs a path that starts with / and has no spaces, such as /kv/$key", name)
	}
	if !httpguts.ValidHeaderFieldName(t.Method) {
		return fmt.Errorf("%s: %q is not an HTTP method", name, t.Method)
	}
	if stray := strayIn(t.texts(), variables); stray != "" {
		return fmt.Errorf("%s cannot use %s (write $$ for a dollar sign); it has %s", name, stray, listed(variables))
	}
	if err := validateHeaders(t.Headers); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func validateHeaders(headers map[string]client.Secret) error {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(headers[name].Text()) {
			return fmt.Errorf("the header %q cannot be sent as it is written", name)
		}
	}
	return nil
}

// listed words some variables for a message.
func listed(variables []string) string {
	if len(variables) == 0 {
		return "no variables"
	}
	return "$" + strings.Join(variables, ", $")
}

// strayIn returns the first placeholder of a text that is none of some variables, or "".
func strayIn(text string, variables []string) string {
	for _, m := range placeholder.FindAllStringSubmatch(text, -1) {
		if m[0] != "$$" && (!slices.Contains(variables, m[1]+m[2]) || m[3] != "" && m[3] != "base64") {
			return m[0]
		}
	}
	return ""
}

// namesIn lists the names that a text's placeholders have.
func namesIn(text string) (names []string) {
	for _, m := range placeholder.FindAllStringSubmatch(text, -1) {
		if m[0] != "$$" {
			names = append(names, m[1]+m[2])
		}
	}
	return names
}

// isTemplate reports whether a shared header names a variable of any operation. One that does not is sent as it is
// written, as a password with $$ in it must be.
func isTemplate(header string) bool {
	return slices.ContainsFunc(mention.FindAllStringSubmatch(header, -1), func(m []string) bool {
		return slices.Contains(everyVariable, m[1])
	})
}

// headerOf fills in a request's own header. The value of a secret's variable is no template.
func headerOf(header client.Secret, values, secrets map[string]string) string {
	if text := header.Text(); text != "" {
		return expand(text, values, asItIs)
	}
	return header.In(secrets)
}

func asItIs(text string) string { return text }

// expand leaves a placeholder that has no value as it is.
func expand(pattern string, values map[string]string, escape func(string) string) string {
	return placeholder.ReplaceAllStringFunc(pattern, func(text string) string {
		m := placeholder.FindStringSubmatch(text)
		switch value, known := values[m[1]+m[2]]; {
		case text == "$$":
			return "$"
		case known && m[3] == "":
			return escape(value)
		case known && m[3] == "base64":
			return escape(base64.StdEncoding.EncodeToString([]byte(value)))
		}
		return text
	})
}
