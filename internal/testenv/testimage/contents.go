package testimage

import (
	"archive/tar"
	"bytes"
	"cmp"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
)

// Contents are the files of a layer. Whatever comes from the host brings the libraries that it loads.
type Contents struct {
	// Programs are on the host's PATH, or are paths. They go into /bin.
	Programs []string
	// Applets are links in /bin to busybox, which comes with them.
	Applets []string
	// Kept are files and whole folders of the host, which keep their paths.
	Kept []string
	// Files is by absolute path, and wins over the rest. A path that ends in "/" is a folder.
	Files map[string]File
}

// File is a file, a folder or a symbolic link. Folders that are not named belong to root, with mode 0755.
type File struct {
	// At most one is set: the contents, the host's file that has them, or where the link leads.
	Text, From, Link string
	// Mode is as chmod takes it, and by default 0755.
	Mode     int64
	UID, GID int
}

// Tar returns the files as a tar.
func (c Contents) Tar(t testing.TB) []byte {
	t.Helper()
	files := c.list(t)
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		header := &tar.Header{Name: name[1:], Mode: cmp.Or(file.Mode, 0o755), Uid: file.UID, Gid: file.GID}
		data := []byte(file.Text)
		var err error
		switch {
		case strings.HasSuffix(name, "/"):
			header.Typeflag = tar.TypeDir
		case file.Link != "":
			header.Typeflag, header.Linkname = tar.TypeSymlink, file.Link
		case file.From != "":
			data, err = os.ReadFile(file.From)
			require.NoError(t, err)
		}
		header.Size = int64(len(data))
		require.NoError(t, w.WriteHeader(header))
		_, err = w.Write(data)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return packed.Bytes()
}

func (c Contents) list(t testing.TB) map[string]File {
	files := map[string]File{}
	for _, kept := range c.Kept {
		require.NoError(t, filepath.WalkDir(kept, func(name string, _ fs.DirEntry, err error) error {
			if about, _ := os.Stat(name); about != nil && about.Mode().IsRegular() {
				files[name] = File{From: name}
			}
			return err
		}))
	}
	for _, applet := range c.Applets {
		files["/bin/busybox"] = File{From: testenv.NeedProgram(t, "busybox")}
		files["/bin/"+applet] = File{Link: "busybox"}
	}
	for _, program := range c.Programs {
		files["/bin/"+filepath.Base(program)] = File{From: testenv.NeedProgram(t, program)}
	}
	maps.Copy(files, c.Files)
	for _, library := range libraries(t, files) {
		files[library] = cmp.Or(files[library], File{From: library})
	}
	for _, name := range slices.Collect(maps.Keys(files)) {
		for dir := path.Dir(path.Clean(name)); dir != "/" && dir != "."; dir = path.Dir(dir) {
			if _, named := files[dir+"/"]; !named {
				files[dir+"/"] = File{}
			}
		}
	}
	return files
}

var libraryPath = regexp.MustCompile(`(?m)(/\S+) \(0x[0-9a-f]+\)$`)

// libraries lists what the programs and libraries that come from the host load.
func libraries(t testing.TB, files map[string]File) (paths []string) {
	var loaders []string
	for _, file := range files {
		if about, err := os.Stat(file.From); err == nil && (about.Mode()&0o100 != 0 || path.Ext(file.From) == ".so") {
			loaders = append(loaders, file.From)
		}
	}
	if len(loaders) == 0 {
		return nil
	}
	// ldd fails for a static program, which needs nothing, and goes on to the next.
	listed, _ := exec.CommandContext(t.Context(), "ldd", loaders...).Output()
	for _, match := range libraryPath.FindAllStringSubmatch(string(listed), -1) {
		paths = append(paths, path.Clean(match[1]))
	}
	return paths
}
