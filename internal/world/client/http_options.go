package client

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"
)

type httpOptions struct {
	Headers map[string]Secret `json:"headers"`
	Read    httpRead          `json:"read"`
	Write   httpWrite         `json:"write"`
	CAS     httpCAS           `json:"cas"`
	Role    httpRole          `json:"role"`
	// Refused matches the answers that prove a request was not applied.
	Refused []answerPattern `json:"refused"`
}

// httpRequest is a template. In Path and Body, $key, $value and $old stand for
// the operation's, ${key|base64} encodes one, and $$ is a dollar sign.
type httpRequest struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	Body   string `json:"body"`
}

type httpWrite struct {
	httpRequest
	// OK matches the answers that mean success; if empty, any 2xx does.
	OK []answerPattern `json:"ok"`
}

type httpRead struct {
	httpWrite
	// Value is the path to the value in a JSON answer; if empty, it is the whole body.
	Value  string          `json:"value"`
	Base64 bool            `json:"base64"`
	Absent []answerPattern `json:"absent"`
}

type httpCAS struct {
	httpWrite
	Mismatch []answerPattern `json:"mismatch"`
}

type httpRole struct {
	httpRequest
	Leader []answerPattern `json:"leader"`
}

// answerPattern matches an answer of which all that it sets is true.
type answerPattern struct {
	Status int `json:"status,omitempty"`
	// Contains is a text in the body.
	Contains string `json:"contains,omitempty"`
	// Field is a path in a JSON body, which must exist, and have the value Equals if that is set.
	Field  string `json:"field,omitempty"`
	Equals string `json:"equals,omitempty"`
	// Missing is a path that a JSON body does not have.
	Missing string `json:"missing,omitempty"`
}

// answer is an HTTP response, read whole.
type answer struct {
	status int
	body   string
}

func (a answer) String() string {
	return fmt.Sprintf("HTTP %d %.200s", a.status, strings.TrimSpace(a.body))
}

func (a answer) is2xx() bool { return a.status/100 == 2 }

// matches takes a pattern with no status to mean a 2xx, so that an error page
// is never taken for an answer about the data.
func (a answer) matches(patterns []answerPattern) bool {
	return slices.ContainsFunc(patterns, func(p answerPattern) bool {
		field := gjson.Get(a.body, p.Field)
		return (p.Status == a.status || p.Status == 0 && a.is2xx()) &&
			strings.Contains(a.body, p.Contains) &&
			(p.Field == "" || field.Exists() && (p.Equals == "" || field.String() == p.Equals || field.Raw == p.Equals)) &&
			(p.Missing == "" || gjson.Valid(a.body) && !gjson.Get(a.body, p.Missing).Exists())
	})
}

func defaultHTTP() Options {
	o := &httpOptions{}
	o.Read.Method, o.Write.Method, o.CAS.Method, o.Role.Method = http.MethodGet, http.MethodPut, http.MethodPost, http.MethodGet
	o.Read.Absent = []answerPattern{{Status: http.StatusNotFound}}
	return o
}

func (o *httpOptions) Supports(workload, f string) bool {
	switch f {
	case FRole:
		return o.Role.Path != ""
	case "cas":
		return o.CAS.Path != ""
	}
	return workload == "register"
}

func (o *httpOptions) Validate() error {
	problems := []error{
		o.Read.validate("read", "key"),
		o.Write.validate("write", "key", "value"),
	}
	if o.CAS.httpRequest != (httpRequest{Method: http.MethodPost}) || len(o.CAS.Mismatch) > 0 {
		problems = append(problems, o.CAS.validate("cas", "key", "old", "value"))
		if len(o.CAS.Mismatch) == 0 {
			problems = append(problems, errors.New("cas needs mismatch: the answer which says that the old value was another"))
		}
	}
	if o.Role.httpRequest != (httpRequest{Method: http.MethodGet}) || len(o.Role.Leader) > 0 {
		problems = append(problems, o.Role.validate("role"))
		if len(o.Role.Leader) == 0 {
			problems = append(problems, errors.New("role needs leader: the answer that only a leader gives"))
		}
	}
	for _, p := range slices.Concat(o.Refused, o.Read.OK, o.Read.Absent, o.Write.OK, o.CAS.OK, o.CAS.Mismatch, o.Role.Leader) {
		problems = append(problems, p.validate())
	}
	for name, value := range o.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value.text) {
			problems = append(problems, fmt.Errorf("the header %q cannot be sent as it is written", name))
		}
	}
	if at := slices.IndexFunc(problems, func(err error) bool { return err != nil }); at >= 0 {
		return problems[at]
	}
	return nil
}

func (p answerPattern) validate() error {
	switch {
	case p == answerPattern{}:
		return errors.New("an answer needs status, contains, field or missing, or it would match them all")
	case p.Equals != "" && p.Field == "":
		return errors.New("an answer with equals needs field")
	case p.Status != 0 && (p.Status < 200 || p.Status > 599):
		return fmt.Errorf("%d is not an HTTP status", p.Status)
	}
	return nil
}

var placeholder = regexp.MustCompile(`\$(?:\$|(\w+)|\{(\w+)(?:\|(\w+))?\})`)

// validate demands that a template use exactly the given placeholders.
func (r httpRequest) validate(name string, needs ...string) error {
	if !strings.HasPrefix(r.Path, "/") || strings.ContainsAny(r.Path, " \t\r\n") {
		return fmt.Errorf("%s needs a path that starts with / and has no spaces, such as /kv/$key", name)
	}
	if !httpguts.ValidHeaderFieldName(r.Method) {
		return fmt.Errorf("%s: %q is not an HTTP method", name, r.Method)
	}
	var used []string
	for _, m := range placeholder.FindAllStringSubmatch(r.Path+" "+r.Body, -1) {
		if m[0] != "$$" && (!slices.Contains(needs, m[1]+m[2]) || m[3] != "" && m[3] != "base64") {
			return fmt.Errorf("%s cannot use %s (write $$ for a dollar sign)", name, m[0])
		}
		used = append(used, m[1]+m[2])
	}
	for _, need := range needs {
		if !slices.Contains(used, need) {
			return fmt.Errorf("%s must use $%s in its path or body", name, need)
		}
	}
	return nil
}

func expand(template string, values map[string]string, escape func(string) string) string {
	return placeholder.ReplaceAllStringFunc(template, func(text string) string {
		m := placeholder.FindStringSubmatch(text)
		switch value := values[m[1]+m[2]]; {
		case text == "$$":
			return "$"
		case m[3] != "":
			return escape(base64.StdEncoding.EncodeToString([]byte(value)))
		default:
			return escape(value)
		}
	})
}
