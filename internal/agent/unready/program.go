package unready

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// noFile is how shells, loaders and runtimes say that they could not find or run a file.
	noFile = regexp.MustCompile(`(?i)not found|no such file|ENOENT|EACCES|permission denied|bad interpreter|` +
		`(cannot|can't|could not|unable to) (find|open|access|execute|run)`)
	// fileName captures a path anywhere, and a command only where such a line puts one.
	fileName = regexp.MustCompile(`([\w.+@~-]*(?:/[\w.+@~-]+)+)|` +
		`([\w.+-]+)["'’\\]*(?:: (?:command |executable file )?not found|: (?i:no such file|permission denied)|` +
		`: error=| ENOENT| EACCES)`)
	// lastName captures a command that follows the complaint.
	lastName = regexp.MustCompile(`(?:directory|denied|command not found)(?::| -) '?([\w.+-]+)`)
	// spacedPath is for a path with spaces or other characters that would end one.
	spacedPath = regexp.MustCompile(`(?:["'‘]|: |^|running )(\.{0,2}/[^"'’:]+)`)
	shellWord  = regexp.MustCompile(`[\w./+@-]+`)
)

// mostNames bounds the files that are looked for on behalf of one service.
const mostNames = 200

// withheld finds a file that a service looked for, which the host has and the service cannot use.
func (q *inquiry) withheld(s *service) *cause {
	if q.Screen == nil {
		return nil
	}
	for _, name := range s.missed() {
		if why, hint := q.Screen.Withheld(s.Service, name); why != "" {
			return &cause{service: s.Name, what: why, hint: hint, sure: true}
		}
	}
	return nil
}

// missed lists the files and commands that a service may have failed to find, the latest first.
func (s *service) missed() (names []string) {
	add := func(more []string) {
		for _, name := range more {
			if name != "" && len(names) < mostNames && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	for _, line := range slices.Backward(s.said) {
		if noFile.MatchString(line) {
			for _, pattern := range []*regexp.Regexp{fileName, lastName, spacedPath} {
				for _, match := range pattern.FindAllStringSubmatch(line, mostNames) {
					add(match[1:])
				}
			}
		}
	}
	// A health check often discards its errors, and leaves only its status.
	if s.Health != nil && strings.HasPrefix(s.Check, "\n") {
		add(shellWord.FindAllString(strings.Join(s.Health.Command, " "), mostNames))
	}
	return names
}
