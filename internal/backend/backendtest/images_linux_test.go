package backendtest

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/backend/embedded"
	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/image"
	"github.com/thesis/thesis/internal/image/resolve"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/testimage"
)

var (
	archiveFlag = flag.String("archive", "", "as a runner: a saved image, beside the subject")
	idsFlag     = flag.String("ids", "", "as a runner: the kind of ids that it must have")
	rootFlag    = flag.String("root", "", "as an agent: the unpacked image, in JSON")
)

const subjectInImage = "/thesis-agent"

// The test runs itself as a runner with each kind of ids, and that runs itself as an agent.
func TestEmbeddedFromAnImage(t *testing.T) {
	t.Parallel()
	switch {
	case *rootFlag != "":
		playAgent(t)
		return
	case *archiveFlag != "":
		playRunner(t)
		return
	}
	testenv.NeedNamespaces(t)
	// An ordinary user cannot reach the test's own program, nor its temporary folders. This one is also the image's
	// top layer, so that the large program is not packed and unpacked.
	shared := openFolder(t)
	program, archive := filepath.Join(shared, subjectInImage), filepath.Join(shared, "image.tar")
	self, err := os.ReadFile(backend.Self)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(program, self, 0o755))
	testimage.SaveAs(t, archive, subjectImage(t), "subject:1")
	users := map[string]*testenv.User{"own": nil}
	if !testing.Short() {
		users[idmap.Range.String()] = &testenv.User{Subids: testenv.WithRange}
		users[idmap.Single.String()] = &testenv.User{}
	}
	for name, user := range users {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := openFolder(t)
			dir := filepath.Join(home, "project")
			writeProject(t, dir)
			command := []string{program, "-archive", archive, "-project", dir}
			if user != nil {
				command = slices.Concat(user.Prefix(t, home), command, []string{"-ids", name})
			}
			cmd := exec.CommandContext(t.Context(), command[0], append(command[1:], again...)...)
			cmd.Dir = home
			cmd.Env = append(os.Environ(), "TMPDIR="+home, "XDG_CACHE_HOME="+filepath.Join(home, `a, b:\c`))
			out, err := cmd.CombinedOutput()
			requirePassed(t, err, string(out))
			require.NoError(t, os.RemoveAll(filepath.Join(dir, backend.StateDir)))
			require.NoError(t, os.Remove(filepath.Join(dir, "private")))
			requireUntouched(t, dir)
		})
	}
}

var again = []string{"-test.v", "-test.run=^TestEmbeddedFromAnImage$"}

func requirePassed(t *testing.T, err error, out string) {
	require.NoError(t, err, out)
	require.Contains(t, out, "--- PASS: TestEmbeddedFromAnImage ")
}

func openFolder(t *testing.T) string {
	dir, err := os.MkdirTemp("", "thesis-test-") //nolint:usetesting // the parent of a test's own is closed to others
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

func writeProject(t *testing.T, dir string) {
	write := func(name, text string, mode os.FileMode) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), mode))
	}
	for name, text := range projectFiles {
		write(name, text, 0o644)
	}
	write("private", "the runner's", 0o600)
	write(backend.StateDir+"/lock", "", 0o644)
}

func subjectImage(t *testing.T) v1.Image {
	return testimage.Pack(t, testimage.Image{
		Config: v1.Config{Entrypoint: []string{subjectInImage}, Cmd: []string{"who"}, Env: []string{"GREETING=image"}},
		Contents: testimage.Contents{
			// It brings the C library, which the subject needs under the race detector.
			Programs: []string{"true"},
			Applets:  strings.Fields("cat chmod cp cut grep ln ls mkdir mv readlink rm sh sort stat touch"),
			Files: map[string]testimage.File{
				"/home/app/":   {UID: 70, GID: 70, Mode: 0o750},
				"/home/app/a":  {Text: "seeded", UID: 70, GID: 71, Mode: 0o640},
				"/home/app/l":  {Link: "/nowhere"},
				"/home/rival/": {}, "/home/rival/r": {},
				"/closed/":           {Mode: 0o710},
				"/log/old.log":       {Text: "old\n", Mode: 0o644},
				"/log/out":           {Link: "/dev/stdout"},
				"/etc/hosts":         {Link: "/nowhere/hosts"},
				"/etc/nsswitch.conf": {Text: "hosts: files dns\n"},
				"/bad/text":          {Text: "echo"}, "/bad/script": {Text: "#! /bin/absent -e\n"},
				"/bad/windows": {Text: "#!/bin/sh\r\n"},
				"/proc":        {Link: "/tmp"},
				"/up":          {Link: "../../../../../../../.."},
			},
		},
	})
}

func playRunner(t *testing.T) {
	ids := idmap.Host()
	if *idsFlag != "" {
		require.Equal(t, *idsFlag, ids.Kind.String(), ids.WhySingle)
	}
	images, err := resolve.Services(t.Context(), ids, []system.Service{{Name: "a", Archive: *archiveFlag}},
		func(string) {})
	require.NoError(t, err)
	defer images.Close()
	root := images.Of["a"].Root
	root.Defaults = image.DefaultsOf(images.Of["a"].Config.Config)
	// A layer may occur twice.
	root.Layers = slices.Concat([]string{filepath.Dir(*archiveFlag)}, root.Layers, root.Layers)
	text, err := json.Marshal(root)
	require.NoError(t, err)
	var out bytes.Buffer
	cmd := exec.CommandContext(t.Context(), backend.Self,
		append(again, "-project", *projectFlag, "-root", string(text))...)
	cmd.SysProcAttr, cmd.Stdout, cmd.Stderr = netns.Isolated(), &out, &out
	wait, err := ids.Start(cmd)
	require.NoError(t, err)
	err = wait()
	requirePassed(t, err, out.String())
}

func playAgent(t *testing.T) {
	require.NoError(t, netns.OwnMounts())
	base := system.Service{Entrypoint: []string{subjectInImage}}
	require.NoError(t, json.Unmarshal([]byte(*rootFlag), &base.Root))
	sys := describe(*projectFlag, base)
	storage := filepath.Join(sys.Dir, backend.StateDir, `d, e:\f`)
	require.NoError(t, os.Mkdir(storage, 0o755))
	// It must not reach the services, nor what is made for them.
	syscall.Umask(0o077)
	b, err := embedded.Open(sys, storage, backend.Hooks{})
	require.NoError(t, err)
	conform(t, b, sys, withImages, embeddedOnly, roots)
}
