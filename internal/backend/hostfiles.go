package backend

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// StateDir holds the lock and the evidence, which no service sees.
const StateDir = ".prothesis"

// HostFiles are the host's files that a system is made of, and their digests.
type HostFiles struct {
	// ReadByEngine allows a file that this user may not read, such as a key that belongs to a service.
	ReadByEngine bool

	mu   sync.Mutex
	seen map[string]hostFile
	// layouts has what survey says of each file or folder that was added.
	layouts map[string]layout
}

type layout struct {
	lines string
	omit  []string
}

type hostFile struct {
	info   fs.FileInfo
	digest schema.Digest
}

func hashFile(path string) (h hostFile, err error) {
	f, err := os.Open(path)
	if err != nil {
		return h, err
	}
	defer f.Close()
	if h.info, err = f.Stat(); err == nil {
		h.digest, _, err = schema.SumReader(f)
	}
	return h, err
}

// stampFile lets a file's size and time stand for its content.
func stampFile(path string) (h hostFile, err error) {
	if h.info, err = os.Stat(path); err == nil {
		h.digest = schema.Sum(fmt.Append(nil, h.info.Size(), h.info.ModTime().UnixNano()))
	}
	return h, err
}

// Add hashes a file, or every file in a folder.
func (h *HostFiles) Add(root string) error { return h.add(root, nil) }

func (h *HostFiles) add(root string, omit []string) error {
	if h.seen == nil {
		h.seen, h.layouts = map[string]hostFile{}, map[string]layout{}
	}
	files, lines, err := h.survey(root, omit)
	h.layouts[root] = layout{lines, omit}
	for _, path := range files {
		if _, known := h.seen[path]; !known && err == nil {
			if h.seen[path], err = hashFile(path); h.ReadByEngine && errors.Is(err, fs.ErrPermission) {
				h.seen[path], err = stampFile(path)
			}
		}
	}
	return err
}

// survey lists the files under root. Its layout is what else a checkout keeps
// of them: their places, which can be run, and where the other links lead.
func (h *HostFiles) survey(root string, omit []string) (files []string, layout string, err error) {
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		// So that a link to a folder is entered.
		root += string(filepath.Separator)
	}
	var lines strings.Builder
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		place, _ := filepath.Rel(root, path)
		if h.ReadByEngine && errors.Is(err, fs.ErrPermission) {
			stamp, err := stampFile(path)
			fmt.Fprintf(&lines, "%q %s\n", place, stamp.digest)
			return err
		} else if err != nil {
			return err
		}
		omitted := slices.Contains(omit, filepath.ToSlash(place))
		if entry.IsDir() && (omitted || entry.Name() == StateDir || entry.Name() == ".git") {
			return filepath.SkipDir
		} else if omitted {
			return nil
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			if _, known := h.seen[path]; known || path == root || !isOutput(path, info) {
				files = append(files, path)
				fmt.Fprintf(&lines, "%q %t\n", place, info.Mode()&0o100 != 0)
			}
		} else if target, err := os.Readlink(path); err == nil {
			fmt.Fprintf(&lines, "%q %q\n", place, target)
		}
		return nil
	})
	return files, lines.String(), err
}

// isOutput reports whether a file is where this process prints, or a report of any run. A service that
// mounts the whole project is the same system wherever these are written.
func isOutput(path string, info fs.FileInfo) bool {
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if own, err := stream.Stat(); err == nil && os.SameFile(own, info) {
			return true
		}
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head := make([]byte, 512)
	n, _ := f.Read(head)
	return text.IsCIReport(head[:n])
}

// IsFile reports whether a path leads to a regular file.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// ProgramPath makes a project's relative path absolute, and leaves a name on PATH as it is.
func ProgramPath(project, program string) string {
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		return filepath.Join(project, program)
	}
	return program
}

// AddMounted hashes all that the services are given of the host's files.
func (h *HostFiles) AddMounted(sys system.System) error {
	// roots has what each leaves out.
	roots, home := map[string][]string{}, system.RepositoryOf(sys.Dir)
	for _, v := range sys.Volumes {
		if v.Seed != "" {
			roots[v.Seed] = v.Omit
		}
	}
	for _, svc := range sys.Services {
		for _, m := range svc.Mounts {
			// A folder from elsewhere, such as /etc/ssl, is the host's rather than the system's.
			rel, err := filepath.Rel(home, m.Source)
			if m.Kind == system.MountHost && err == nil && (filepath.IsLocal(rel) || IsFile(m.Source)) {
				roots[m.Source] = system.ArchivesIn(m.Source, sys.Services)
			}
		}
	}
	for _, root := range slices.Sorted(maps.Keys(roots)) {
		if err := h.add(root, roots[root]); err != nil {
			return schema.ConfigInvalid.Reason("reading a mounted file: %v", err)
		}
	}
	return nil
}

// Digests returns the digest of each file that was added, by its path.
func (h *HostFiles) Digests() map[string]schema.Digest {
	digests := map[string]schema.Digest{}
	for path, file := range h.seen {
		digests[path] = file.digest
	}
	return digests
}

// Unchanged implements Launcher.
func (h *HostFiles) Unchanged() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	changed := func(path string) error {
		return schema.SystemChanged.Reason("%s changed during the run, so the verdict cannot say what was tested",
			filepath.Base(path)).
			Try("keep what is written during a run out of the folders that services mount, or put it in %s", StateDir)
	}
	for path, was := range h.seen {
		now, err := os.Stat(path)
		if err == nil && os.SameFile(was.info, now) &&
			now.Size() == was.info.Size() && now.ModTime().Equal(was.info.ModTime()) {
			continue
		}
		again, err := hashFile(path)
		if err != nil || again.digest != was.digest {
			return changed(path)
		}
		h.seen[path] = again
	}
	for root, was := range h.layouts {
		if files, now, err := h.survey(root, was.omit); err != nil || now != was.lines {
			isNew := func(path string) bool { _, known := h.seen[path]; return !known }
			if i := slices.IndexFunc(files, isNew); i >= 0 {
				return changed(files[i])
			}
			return changed(root)
		}
	}
	return nil
}

// Identify digests a system: its settings, its services' programs or images,
// and these files. Where the project lies, and on which line a service is, do not count.
func (h *HostFiles) Identify(backend string, sys system.System, runs []schema.ServiceDigest) (schema.System, error) {
	var listed []string
	for _, path := range slices.Sorted(maps.Keys(h.seen)) {
		listed = append(listed, fmt.Sprint(filepath.Base(path), " ", h.seen[path].digest))
	}
	for _, root := range slices.Sorted(maps.Keys(h.layouts)) {
		listed = append(listed, h.layouts[root].lines)
	}
	digested := slices.Clone(runs)
	for i := range digested {
		digested[i].Pulled = ""
	}
	essence := sys.Essence()
	for i := range essence.Services {
		// Its name and digest are among the runs, and where it lies does not count.
		essence.Services[i].Archive = ""
	}
	all, err := json.Marshal([]any{backend, essence, digested, listed})
	dir, _ := json.Marshal(sys.Dir)
	portable := bytes.ReplaceAll(all, bytes.Trim(dir, `"`), []byte("."))
	return schema.System{Backend: backend, Digest: schema.Sum(portable), Services: runs}, err
}
