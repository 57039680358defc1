package scaffold

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/project/compose"
	"github.com/thesis/thesis/internal/system"
)

// marks is what OverrideFile says of one service.
type marks struct {
	Service                  string
	Job, Supervisor, MayExit bool
	// Idle keeps a tester from running its suite, which the driver runs. Program marks one that has x-thesis.program.
	Idle, Program bool
	// Fresh lists the folders that start empty, by their paths inside the service.
	Fresh []string
}

// Extended reports whether the service gets an x-thesis.
func (m marks) Extended() bool {
	return m.Job || m.Supervisor || m.MayExit || m.Program || m.Fresh != nil
}

var (
	supervisors = lazy(`patroni|spilo`)
	dataFolders = lazy(`(?i)data|logs?\b|store|storage|/wal|/db\b|/var/lib/|/tmp\b|/bitnami`)
	// dataFiles are those that only a running store or program leaves.
	dataFiles  = lazy(`^(PG_VERSION|ibdata1|WiredTiger|CURRENT|appendonlydir)$|\.(rdb|aof|wal|pid|log)$`)
	inputFiles = lazy(`\.(conf|cfg|cnf|sh|toml|ya?ml|sql|js|py)$`)
)

func (d *draft) mark(all stack) {
	if d.overridden {
		return
	}
	running := all.where(func(s *service) bool { return !s.leftOut })
	old := running.oldData()
	for _, s := range running {
		m := marks{Service: s.Name, Job: s.role == job && !s.Job, Idle: s.drives, Program: s.drives && s.Program != ""}
		isNode := slices.ContainsFunc(d.Nodes, func(node string) bool {
			return node == s.Replicas[0] || strings.HasPrefix(node, s.Replicas[0]+":")
		})
		clues := s.imageName() + " " + s.Name + " " + s.commandLine()
		m.Supervisor = isNode && !s.Supervisor && supervisors().MatchString(clues)
		m.MayExit = isNode && d.Kind == Application && s.Restart && !s.Lifecycle.MayExit
		for _, b := range s.Binds {
			if b.Unmarked && old[b.Source] {
				m.Fresh = append(m.Fresh, b.Target)
			}
		}
		d.explain(m)
		if m.Extended() || m.Idle {
			d.Marks = append(d.Marks, m)
		}
	}
	if len(old) > 0 {
		var folders []string
		for _, folder := range slices.Sorted(maps.Keys(old)) {
			folders = append(folders, filepath.Base(folder))
		}
		d.guess("marks", "%s starts empty (fresh) the host folders that seem to hold old data: %s", OverrideFile,
			and(slices.Compact(folders)))
	}
	if d.Marks != nil {
		d.Compose = append(d.Compose, OverrideFile)
	}
}

func (d *draft) explain(m marks) {
	say := func(is bool, what string) {
		if is {
			d.guess("marks", "%s takes %s for %s", OverrideFile, m.Service, what)
		}
	}
	say(m.Job, "a job, which must exit 0 before the test begins")
	say(m.Supervisor, "a supervisor, whose server may end without that being a crash")
	say(m.MayExit, "a service that may exit under a fault, since it has a restart policy")
	say(m.Idle, "a test suite, and keeps it idle so that the driver can run it")
}

// oldData returns the host folders that seem to hold what an earlier run left. A folder has one mark, however many
// services mount it.
func (all stack) oldData() map[string]bool {
	old, inputs := map[string]bool{}, map[string]bool{}
	var binds []compose.Bind
	for _, s := range all {
		for _, b := range s.Binds {
			if b.Unmarked {
				holdsData, holdsInput := s.inspect(b)
				old[b.Source], inputs[b.Source] = old[b.Source] || holdsData, inputs[b.Source] || holdsInput
				binds = append(binds, b)
			}
		}
	}
	maps.DeleteFunc(old, func(folder string, is bool) bool { return !is || inputs[folder] })
	for _, b := range binds {
		holds := func(inner compose.Bind) bool { return old[inner.Source] && system.Within(inner.Source, b.Source) }
		if !inputs[b.Source] && dataFolders().MatchString(b.Target) && slices.ContainsFunc(binds, holds) {
			old[b.Source] = true
		}
	}
	return old
}

// inspect reports whether a folder seems to hold what a service wrote, and whether it holds what the service needs.
func (s *service) inspect(b compose.Bind) (data, input bool) {
	entries, _ := os.ReadDir(b.Source)
	var left, written int
	for _, e := range entries {
		if dataFiles().MatchString(e.Name()) {
			left++
		} else if inputFiles().MatchString(e.Name()) {
			written++
			input = input || strings.Contains(s.commandLine(), path.Join(b.Target, e.Name()))
		}
	}
	input = input || strings.Contains(b.Target, "initdb")
	if s.role == store {
		return dataFolders().MatchString(b.Target+" "+filepath.Base(b.Source)) || left > 0 && written == 0, input
	}
	return left == len(entries), input || written > 0
}
