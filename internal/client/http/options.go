package http

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
)

type options struct {
	Headers map[string]client.Secret `json:"headers"`
	client.Secured
	Setup []plainRequest `json:"setup"`
	Read  readRequest    `json:"read"`
	Write plainRequest   `json:"write"`
	CAS   casRequest     `json:"cas"`
	Add   plainRequest   `json:"add"`
	Txn   valuedRequest  `json:"txn"`
	Role  roleRequest    `json:"role"`
	// Refused matches the answers that prove a request was not applied.
	Refused []answerPattern `json:"refused"`
	// Redirect matches the refusals whose Location names the node to ask.
	Redirect []answerPattern `json:"redirect"`
}

// template is a template. In Path and Body, $key, $value and $old stand for
// the operation's, ${key|base64} encodes one, and $$ is a dollar sign.
type template struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	Body   string `json:"body"`
}

type plainRequest struct {
	template
	// OK matches the answers that mean success; if empty, any 2xx does.
	OK []answerPattern `json:"ok"`
}

type valuedRequest struct {
	plainRequest
	// Value is the path to the value in a JSON answer; if empty, it is the whole body.
	Value  string `json:"value"`
	Base64 bool   `json:"base64"`
}

type readRequest struct {
	valuedRequest
	Absent []answerPattern `json:"absent"`
}

type casRequest struct {
	plainRequest
	Mismatch []answerPattern `json:"mismatch"`
}

type roleRequest struct {
	template
	Leader []answerPattern `json:"leader"`
}

// answerPattern matches an answer of which all that it sets is true.
type answerPattern struct {
	Status int `json:"status,omitempty"`
	// Contains is a text in the body.
	Contains string `json:"contains,omitempty"`
	// Field is a path in a JSON body, which must exist, and have the value Equals if that is set.
	Field  string  `json:"field,omitempty"`
	Equals *string `json:"equals,omitempty"`
	// Missing is a path that a JSON body does not have.
	Missing string `json:"missing,omitempty"`
}

// answer is an HTTP response, read whole.
type answer struct {
	status   int
	body     string
	location string
}

func (a answer) String() string {
	return fmt.Sprintf("HTTP %d %s", a.status, strings.TrimSpace(a.body))
}

func (a answer) is2xx() bool { return a.status/100 == 2 }

func (a answer) isOK(op plainRequest) bool { return a.matches(op.OK) || len(op.OK) == 0 && a.is2xx() }

// matches takes a pattern with no status to mean a 2xx, so that an error page
// is never taken for an answer about the data.
func (a answer) matches(patterns []answerPattern) bool {
	return slices.ContainsFunc(patterns, func(p answerPattern) bool {
		field := gjson.Get(a.body, p.Field)
		return (p.Status == a.status || p.Status == 0 && a.is2xx()) &&
			strings.Contains(a.body, p.Contains) &&
			(p.Field == "" || field.Exists() && (p.Equals == nil || field.String() == *p.Equals || field.Raw == *p.Equals)) &&
			(p.Missing == "" || gjson.Valid(a.body) && !gjson.Get(a.body, p.Missing).Exists())
	})
}

func defaults() client.Options {
	o := &options{}
	o.Read.Method, o.Write.Method, o.CAS.Method, o.Role.Method = http.MethodGet, http.MethodPut, http.MethodPost, http.MethodGet
	o.Add.Method, o.Txn.Method = http.MethodPost, http.MethodPost
	o.Redirect = []answerPattern{{Status: http.StatusTemporaryRedirect}, {Status: http.StatusPermanentRedirect}}
	o.Read.Absent = []answerPattern{{Status: http.StatusNotFound}}
	return o
}

// handler is how one operation is asked, and what its answer means.
type handler struct {
	plainRequest
	// special matches answers that are no success and no error, and means is their reply.
	special []answerPattern
	means   client.Reply
	// valued finds the value in a success, if it has one.
	valued *valuedRequest
}

// handler finds the request under an operation's name. It has no path if none was given.
func (o *options) handler(op workload.Operation) handler {
	return map[string]handler{
		"read":  {o.Read.plainRequest, o.Read.Absent, client.Succeeded(client.Null), &o.Read.valuedRequest},
		"write": {plainRequest: o.Write},
		"cas":   {o.CAS.plainRequest, o.CAS.Mismatch, client.Refused(client.ErrMismatch), nil},
		"add":   {plainRequest: o.Add},
		"txn":   {plainRequest: o.Txn.plainRequest, valued: &o.Txn},
	}[op.F]
}

func (o *options) Serves(op workload.Operation) bool {
	h := o.handler(op)
	return h.Path != "" && op.Returns == (h.valued != nil)
}

func (o *options) Roles() client.Roles {
	if o.Role.Path == "" {
		return client.NoRoles
	}
	return client.OneLeader
}

// given reports whether a request has more than its default method.
func (r template) given() bool { return r.Path != "" || r.Body != "" }

func (o *options) Validate() error {
	problems := []error{o.TLS.Validate()}
	if o.Read.given() || o.Write.given() || !o.Txn.given() {
		problems = append(problems, o.Read.validate("read", "key"))
	}
	if o.Write.given() || !o.Add.given() && !o.Txn.given() {
		problems = append(problems, o.Write.validate("write", "key", "value"))
	}
	if o.Add.given() {
		problems = append(problems, o.Add.validate("add", "key", "value"))
	}
	if o.Txn.given() {
		problems = append(problems, o.Txn.validate("txn", "value"))
	}
	patterns := slices.Concat(o.Refused, o.Redirect, o.Read.OK, o.Read.Absent, o.Write.OK,
		o.CAS.OK, o.CAS.Mismatch, o.Add.OK, o.Txn.OK, o.Role.Leader)
	for _, step := range o.Setup {
		problems, patterns = append(problems, step.orPost().validate("setup")), append(patterns, step.OK...)
	}
	if o.CAS.template != (template{Method: http.MethodPost}) || len(o.CAS.Mismatch) > 0 {
		problems = append(problems, o.CAS.validate("cas", "key", "old", "value"))
		if len(o.CAS.Mismatch) == 0 {
			problems = append(problems, errors.New("cas needs mismatch: the answer which says that the old value was another"))
		}
	}
	if o.Role.template != (template{Method: http.MethodGet}) || len(o.Role.Leader) > 0 {
		problems = append(problems, o.Role.validate("role"))
		if len(o.Role.Leader) == 0 {
			problems = append(problems, errors.New("role needs leader: the answer that only a leader gives"))
		}
	}
	for _, p := range patterns {
		problems = append(problems, p.validate())
	}
	for name, value := range o.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value.In(nil)) {
			problems = append(problems, fmt.Errorf("the header %q cannot be sent as it is written", name))
		}
	}
	if at := slices.IndexFunc(problems, func(err error) bool { return err != nil }); at >= 0 {
		return problems[at]
	}
	return nil
}

func (r template) orPost() template {
	r.Method = cmp.Or(r.Method, http.MethodPost)
	return r
}

func (p answerPattern) validate() error {
	switch {
	case p == answerPattern{}:
		return errors.New("an answer needs status, contains, field or missing, or it would match them all")
	case p.Equals != nil && p.Field == "":
		return errors.New("an answer with equals needs field")
	case p.Status != 0 && (p.Status < 200 || p.Status > 599):
		return fmt.Errorf("%d is not an HTTP status", p.Status)
	}
	return nil
}

var placeholder = regexp.MustCompile(`\$(?:\$|(\w+)|\{(\w+)(?:\|(\w+))?\})`)

// validate demands that a template use exactly the given placeholders.
func (r template) validate(name string, needs ...string) error {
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

func expand(pattern string, values map[string]string, escape func(string) string) string {
	return placeholder.ReplaceAllStringFunc(pattern, func(text string) string {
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
