package unready

import (
	"regexp"
	"slices"
)

var (
	// noFile is how shells, loaders and runtimes say that they could not find or run a file.
	noFile = regexp.MustCompile(`(?i)not found|no such file|ENOENT|EACCES|permission denied|bad interpreter|` +
		`(cannot|can't|could not|unable to) (find|open|access|execute|run)`)
	// fileName captures a path anywhere, and a command only where such a line puts one.
	fileName = regexp.MustCompile(`([\w.+@~-]*(?:/[\w.+@~-]+)+)|["'‘]([\w.+-]+)["'’\\]|` +
		`([\w.+-]+)(?:: (?:command )?not found|: (?i:no such file|permission denied)| ENOENT| EACCES)`)
	// quotedPath is for a path with spaces or other characters that would end one.
	quotedPath = regexp.MustCompile(`(?:["'‘]|: |^|running )(\.{0,2}/[^"'’:]+)`)
)

// withheld finds a file that a service looked for, which the host has and the service cannot use.
func (q *inquiry) withheld(s *service) *cause {
	if q.Screen == nil {
		return nil
	}
	// Each costs a few calls to the file system, and a line may be made of nothing else.
	const most = 200
	asked := map[string]bool{"": true}
	for _, line := range slices.Backward(s.said) {
		if !noFile.MatchString(line) {
			continue
		}
		matches := append(fileName.FindAllStringSubmatch(line, most), quotedPath.FindAllStringSubmatch(line, most)...)
		for _, match := range matches {
			for _, name := range match[1:] {
				if asked[name] || len(asked) > most {
					continue
				}
				asked[name] = true
				if why, hint := q.Screen.Withheld(s.Service, name); why != "" {
					return &cause{s.Name, why, hint}
				}
			}
		}
	}
	return nil
}
