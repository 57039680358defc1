package lock

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	knownProblems = project.StateDir + "/known-problems.yaml"
	// RegressionsDir holds the regression worlds of a project.
	RegressionsDir = project.StateDir + "/regressions"

	maxFileSize = 512 << 20
	maxFiles    = 10_000
)

// interpreter matches programs that are part of the host rather than of the
// test. What they are told to run is locked instead.
var interpreter = regexp.MustCompile(`^(sh|bash|dash|zsh|awk|jq|python[\d.]*|node|deno|bun|ruby|perl|php|lua[\d.]*|java|clojure|bb)(\.exe)?$`)

// leftovers are what tools leave in a locked folder without anyone's wish.
var leftovers = []string{".git", project.StateDir, "__pycache__", ".DS_Store"}

type file struct {
	data []byte
	mode fs.FileMode
}

func readFile(path string) (f file, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return f, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return f, fmt.Errorf("%s must be a regular file of at most %d MiB", path, maxFileSize>>20)
	}
	f.mode = info.Mode().Perm()
	f.data, err = os.ReadFile(path)
	return f, err
}

// addCommand covers a command's program, the project's files and folders that
// its arguments name, and the further ones that it needs.
func (s *Snapshot) addCommand(command, files []string) error {
	if len(command) == 0 {
		return nil
	}
	if err := s.addCommandProgram(command[0]); err != nil {
		return err
	}
	return s.addArguments(command[1:], files)
}

func (s *Snapshot) addArguments(arguments, files []string) error {
	for _, arg := range arguments {
		path := arg[strings.IndexByte(arg, '=')+1:]
		inner, _ := filepath.Rel(s.dir, path)
		_, absent := os.Stat(filepath.Join(s.dir, path))
		switch {
		case filepath.Clean(path) == ".":
			// The project as a whole holds the system, which is not locked.
		case filepath.IsLocal(path) && absent == nil:
			files = append(slices.Clip(files), path)
		case filepath.IsAbs(path) && (isFile(path) || filepath.IsLocal(inner)), !filepath.IsAbs(path) && absent == nil:
			return fmt.Errorf("%s cannot be locked: keep it in the project, and name it by a relative path", path)
		}
	}
	for _, path := range files {
		if err := s.addTree(path); err != nil {
			return err
		}
	}
	return nil
}

func (s *Snapshot) addCommandProgram(word string) error {
	path := word
	if strings.Contains(word, "/") && !filepath.IsAbs(word) {
		path = filepath.Join(s.dir, word)
	}
	path, err := exec.LookPath(path)
	switch {
	case err != nil:
		return fmt.Errorf("cannot run %q: %w (a command is a list, such as [./check, --strict])", word, errors.Unwrap(err))
	case inProject(word):
		return s.addTree(word)
	case interpreter.MatchString(filepath.Base(word)):
		return nil
	}
	return s.addProgram(word, path)
}

func inProject(word string) bool { return strings.Contains(word, "/") && filepath.IsLocal(word) }

func (s *Snapshot) addTree(path string) error {
	if !filepath.IsLocal(path) {
		return fmt.Errorf("%s is outside the project", path)
	}
	if len(s.files) >= maxFiles {
		return fmt.Errorf("it names more than %d files", maxFiles)
	}
	entries, notFolder := os.ReadDir(filepath.Join(s.dir, path))
	for _, entry := range entries {
		if slices.Contains(leftovers, entry.Name()) {
			continue
		}
		if err := s.addTree(filepath.Join(path, entry.Name())); err != nil {
			return err
		}
	}
	if notFolder == nil {
		return nil
	}
	f, err := readFile(filepath.Join(s.dir, path))
	name := filepath.ToSlash(filepath.Clean(path))
	s.files[name], s.Files[name] = f, schema.Sum(f.data)
	return err
}

// addState covers the known problems and the regression worlds.
func (s *Snapshot) addState() error {
	if err := s.addTree(knownProblems); errors.Is(err, fs.ErrNotExist) {
		delete(s.files, knownProblems)
		delete(s.Files, knownProblems)
	} else if err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(s.dir, RegressionsDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	s.Regressions = map[string]schema.Digest{}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".thesis") {
			f, failed := readFile(filepath.Join(s.dir, RegressionsDir, entry.Name()))
			s.Regressions[entry.Name()], err = schema.Sum(f.data), errors.Join(err, failed)
		}
	}
	return err
}

// Copy is a snapshot's bytes on disk, out of reach of later edits to the project.
type Copy struct {
	// Dir holds the locked project files, at their paths.
	Dir      string
	programs map[string]string
}

// CopyTo writes the hashed bytes into a private folder.
func (s *Snapshot) CopyTo(dir string) (Copy, error) {
	c := Copy{Dir: filepath.Join(dir, "project"), programs: map[string]string{}}
	err := s.writeFiles(c.Dir)
	for name, data := range s.programs {
		c.programs[name] = filepath.Join(dir, "programs", schema.Sum([]byte(name)).Short(), executable(filepath.Base(name)))
		err = errors.Join(err, file{data, 0o555}.write(c.programs[name]))
	}
	return c, err
}

func (s *Snapshot) writeFiles(dir string) error {
	err := makeOpenFolder(dir)
	for name, f := range s.files {
		err = errors.Join(err, f.write(filepath.Join(dir, name)))
	}
	return err
}

// write makes a copy that any user of an image may read, and run if its owner may, whatever the umask.
func (f file) write(path string) error {
	mode := fs.FileMode(0o444)
	if f.mode&0o111 != 0 {
		mode = 0o555
	}
	return errors.Join(makeOpenFolder(filepath.Dir(path)), os.WriteFile(path, f.data, mode), os.Chmod(path, mode))
}

// makeOpenFolder makes a folder and its missing parents, with mode 0755 whatever the umask.
func makeOpenFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(makeOpenFolder(filepath.Dir(dir)), os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755))
}

// Command returns what to run, from Dir, for a locked command. For none, it is thesis-oracle.
func (c Copy) Command(command []string) []string {
	if len(command) == 0 {
		return []string{c.programs[OracleName]}
	}
	command = slices.Clone(command)
	if path, ok := c.programs[command[0]]; ok {
		command[0] = path
	} else if inProject(command[0]) {
		command[0] = filepath.Join(c.Dir, command[0])
	}
	return command
}

// DigestOf returns the digest of what a locked command runs: its program or,
// after an interpreter, the first project file that it names.
func (s *Snapshot) DigestOf(command []string) schema.Digest {
	for _, word := range command {
		if program, ok := s.Programs[word][Platform]; ok {
			return program.SHA256
		}
		if digest, ok := s.Files[filepath.ToSlash(filepath.Clean(word))]; ok {
			return digest
		}
	}
	if len(command) == 0 {
		return s.Oracle().SHA256
	}
	return schema.Sum([]byte(strings.Join(command, "\x00")))
}
