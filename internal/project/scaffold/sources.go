package scaffold

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/system"
)

// What is read of a file, and how many files are read, and entries visited, in a folder.
const (
	maxBytes   = 64 << 10
	maxFiles   = 40
	maxEntries = 2000
)

// sources are the files that a service mounts or is built from.
type sources struct {
	dockerfile string
	// base is the image that the Dockerfile ends with.
	base string
	// settings and code are the contents of its configuration files and of its programs, without comments.
	settings, code []string
}

var (
	codeFiles    = lazy(`\.(py|[cm]?[jt]s|go|rb|php|rs|java|kt|cs|exs?)$`)
	settingFiles = lazy(`\.(conf|cfg|cnf|ini|toml|ya?ml|properties|template|tmpl|vcl|sh)$|^Caddyfile|config\.json$`)
	otherFiles   = lazy(`compose|^thesis|lock\.|^tsconfig`)
	testFiles    = lazy(`^test[_-]|[._-](test|spec)\.`)
	testFolders  = lazy(`^(tests?|e2e|__tests__|spec)$`)
	skipFolders  = lazy(`^(\..*|node_modules|vendor|venv|__pycache__|dist|target|testdata)$`)
	comments     = lazy(`(?m)^\s*(#|//).*$`)
	fromLine     = lazy(`(?im)^FROM\s+(?:--\S+\s+)*(\S+)(?:\s+AS\s+(\S+))?`)
	startLine    = lazy(`(?im)^(CMD|ENTRYPOINT)\b.*$`)
)

// readStart returns the start of a regular file, or "".
func readStart(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, maxBytes))
	return string(start)
}

// filesIn lists the files in a folder, nearest the top first, as paths from it.
func filesIn(dir string) (files []string) {
	visited := 0
	for folders := []string{"."}; len(folders) > 0; folders = folders[1:] {
		entries, _ := os.ReadDir(filepath.Join(dir, folders[0]))
		for _, e := range entries {
			switch name := filepath.Join(folders[0], e.Name()); {
			case visited == maxEntries:
				return files
			case e.IsDir() && !skipFolders().MatchString(e.Name()):
				folders = append(folders, name)
			case e.Type()&^fs.ModeSymlink == 0:
				files = append(files, name)
			}
			visited++
		}
	}
	return files
}

func isTest(file string) bool {
	return testFiles().MatchString(filepath.Base(file)) ||
		slices.ContainsFunc(strings.Split(filepath.ToSlash(filepath.Dir(file)), "/"), testFolders().MatchString)
}

// paths lists what a service mounts or is built from, in the project or beside it.
func (s *service) paths(dir string) (all []string) {
	for _, b := range s.Binds {
		all = append(all, b.Source)
	}
	if s.Build != nil && !slices.Contains(all, s.Build.Context) {
		all = append(all, s.Build.Context)
	}
	if above := filepath.Dir(dir); above != filepath.Dir(above) {
		dir = above
	}
	return slices.DeleteFunc(all, func(path string) bool { return !system.Within(path, dir) })
}

func (all stack) readSources(dir string) {
	users := map[string][]string{}
	for _, s := range all {
		if s.Build != nil {
			s.dockerfile = s.Build.Inline + readStart(s.Build.Dockerfile)
			s.base = baseOf(s.dockerfile, s.Build.Target)
		}
		for _, path := range s.paths(dir) {
			users[path] = append(users[path], s.stem())
		}
	}
	for _, s := range all {
		s.settings = slices.Clone(s.Configs)
		for _, path := range s.paths(dir) {
			shared := slices.ContainsFunc(users[path], func(stem string) bool { return stem != s.stem() })
			s.read(path, shared)
		}
	}
}

// read adds a file, or those in a folder. Of a folder that unlike services share, only what the service's
// command or Dockerfile names is its own.
func (s *service) read(path string, shared bool) {
	s.add(path)
	named := s.commandLine() + " " + s.dockerfile
	if s.commandLine() != "" {
		named = s.commandLine() + " " + startLine().ReplaceAllString(s.dockerfile, "")
	}
	room := maxFiles
	for _, file := range filesIn(path) {
		name := filepath.Base(file)
		isInput := codeFiles().MatchString(name) || settingFiles().MatchString(name)
		isOwn := strings.Contains(named, name) || !shared && !isTest(file)
		if room > 0 && isInput && isOwn && !otherFiles().MatchString(name) {
			s.add(filepath.Join(path, file))
			room--
		}
	}
}

func (s *service) add(file string) {
	switch content := comments().ReplaceAllString(readStart(file), ""); {
	case content == "":
	case codeFiles().MatchString(file):
		s.code = append(s.code, content)
	default:
		s.settings = append(s.settings, content)
	}
}

// baseOf returns the image that a Dockerfile's target, or else its last stage, starts from.
func baseOf(dockerfile, target string) (base string) {
	stages := map[string]string{}
	for _, m := range fromLine().FindAllStringSubmatch(dockerfile, -1) {
		base = cmp.Or(stages[m[1]], m[1])
		if stages[m[2]] = base; target != "" && m[2] == target {
			break
		}
	}
	return base
}
