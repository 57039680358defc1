package health

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// PanicOptions are the options of the no-panic-log oracle.
type PanicOptions struct {
	// Patterns are regular expressions for more lines that count, and Ignore for lines that never do.
	Patterns []string `json:"patterns"`
	Ignore   []string `json:"ignore"`
	// Exceptions are classes that count even if the service survives them.
	Exceptions []string `json:"exceptions"`
}

// Validate refuses options that cannot be used.
func (o PanicOptions) Validate() error {
	_, err := o.compile()
	return err
}

// choices are the options, ready for use.
type choices struct {
	patterns, ignore []*regexp.Regexp
	exceptions       []string
}

var className = regexp.MustCompile(`^[\pL\d_$]+(?:\.(?:<\w+>|[\pL\d_$]+))*$`)

func (o PanicOptions) compile() (c choices, err error) {
	for _, class := range o.Exceptions {
		if !className.MatchString(class) {
			return c, fmt.Errorf("option exceptions: %q is not the name of a class, such as shop.OutOfStock", class)
		}
	}
	c.exceptions = o.Exceptions
	if c.patterns, err = compile("patterns", o.Patterns); err != nil {
		return c, err
	}
	c.ignore, err = compile("ignore", o.Ignore)
	return c, err
}

// unlikeLines have so little in common that a pattern which matches them all matches every line.
var unlikeLines = []string{"any line", "X", "0", `{"a":1}`}

func compile(option string, patterns []string) ([]*regexp.Regexp, error) {
	var all []*regexp.Regexp
	for _, p := range patterns {
		re, err := regexp.Compile(p)
		if err != nil {
			return nil, fmt.Errorf("option %s: %w", option, err)
		}
		if !slices.ContainsFunc(unlikeLines, func(line string) bool { return !re.MatchString(line) }) {
			return nil, fmt.Errorf("option %s: %q matches every line", option, p)
		}
		all = append(all, re)
	}
	return all, nil
}

func (c choices) ignores(line string) bool { return matchesAny(c.ignore, line) }

func matchesAny(patterns []*regexp.Regexp, line string) bool {
	return slices.ContainsFunc(patterns, func(re *regexp.Regexp) bool { return re.MatchString(line) })
}

func yamlQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
