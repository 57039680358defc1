package http

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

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
