package scaffold

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"path"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/project/compose"
)

// service is one of Compose's, with what init has made of it.
type service struct {
	compose.Surveyed
	sources
	role    role
	product product
	// port is where its clients most likely connect, or 0 if nothing says.
	port int
	// needs are the services that it waits for or mentions.
	needs stack
	// twins are the services that do the same work, this one among them.
	twins   stack
	leftOut bool
	// suite is the command of a tester, and drives reports that the driver runs it there.
	suite  []string
	drives bool
}

// stack is some services, in the order of their names.
type stack []*service

func newStack(dir string, surveyed []compose.Surveyed) (all stack) {
	for _, svc := range surveyed {
		all = append(all, &service{Surveyed: svc})
	}
	all.readSources(dir)
	for _, s := range all {
		s.product = productOf(s)
		s.role = roleOf(s)
	}
	all.link()
	all.demoteNamesakes()
	all.findPorts(all.link())
	all.findTwins()
	all.settleRoles()
	return all
}

func (all stack) where(wanted func(*service) bool) (some stack) {
	for _, s := range all {
		if wanted(s) {
			some = append(some, s)
		}
	}
	return some
}

func (all stack) with(roles ...role) stack {
	return all.where(func(s *service) bool { return slices.Contains(roles, s.role) })
}

func (all stack) has(s *service) bool { return slices.Contains(all, s) }

func (all stack) names() (names []string) {
	for _, s := range all {
		names = append(names, s.Name)
	}
	return names
}

func (all stack) replicas() (names []string) {
	for _, s := range all {
		names = append(names, s.Replicas...)
	}
	return names
}

// reach lists all that some services need, directly or not, the nearest first.
func (all stack) reach() stack {
	found := slices.Clone(all)
	seen := map[*service]bool{}
	for _, s := range all {
		seen[s] = true
	}
	for i := 0; i < len(found); i++ {
		for _, other := range found[i].needs {
			if !seen[other] {
				found, seen[other] = append(found, other), true
			}
		}
	}
	return append(stack(nil), found[len(all):]...)
}

// groupBy gathers the services that have the same key.
func (all stack) groupBy(key func(*service) string) (groups []stack) {
	index := map[string]int{}
	for _, s := range all {
		k := key(s)
		if _, seen := index[k]; !seen {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], s)
	}
	return groups
}

// findTwins pairs the services that run the same thing, and whose names differ only by a number, a letter or a colour.
func (all stack) findTwins() {
	for _, twins := range all.groupBy(func(s *service) string { return s.stem() + " " + s.runs() }) {
		for _, s := range twins {
			s.twins = twins
		}
	}
}

var twinSuffix = lazy(`\d+|[-_.]([a-z]|blue|green|one|two|three)$|^[a-z]$`)

func (s *service) stem() string {
	return strings.Trim(twinSuffix().ReplaceAllString(s.Name, ""), "-_.")
}

// runs is the same for services that run the same thing.
func (s *service) runs() string {
	switch {
	case s.product.name != "":
		return s.product.name
	case s.Build != nil:
		return s.Build.Dockerfile + s.Build.Inline + s.Build.Target
	}
	// One interpreter's image runs many programs.
	script := slices.Concat(s.Entrypoint, s.Command)
	script = slices.DeleteFunc(script, func(word string) bool { return !codeFiles().MatchString(word) })
	return fmt.Sprint(cmp.Or(s.Image, s.Program), script, crc32.ChecksumIEEE([]byte(strings.Join(s.code, ""))))
}

func (s *service) commandLine() string {
	return strings.Join(slices.Concat(s.Entrypoint, s.Command), " ")
}

// imageName returns "etcd" for "registry/coreos/etcd:v3", or for an image that is built from that. A name that says
// nothing, as in "mssql/server", keeps its folder.
func (s *service) imageName() string {
	name, _, _ := strings.Cut(cmp.Or(s.base, s.Image), "@")
	folder, name := path.Split(name)
	if name, _, _ = strings.Cut(name, ":"); name == "server" {
		return path.Base(folder) + "-" + name
	}
	return name
}
