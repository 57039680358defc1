package embedded

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/system"
)

var (
	singleID = idmap.Map{UIDs: 1, GIDs: 1}
	idRange  = idmap.Map{Kind: idmap.Range, UIDs: 65537, GIDs: 65537}
)

func imageFiles(path string) []byte {
	return map[string][]byte{
		"/etc/passwd": []byte("root:x:0:0::/root:\nbin:x:2:2::/bin:\nnobody:x:65534:65534::/:\n" +
			"postgres:x:70:71::/pg:\nredis:x:100:101::/redis:\nmongodb:x:999:999::/mongo:\n"),
		"/etc/group":    []byte("root:x:0:\nmail:x:8:\ncerts:x:9:postgres\n"),
		"/bin/entry.sh": []byte("#!/bin/sh\nexec gosu postgres /usr/bin/env \"$@\"\n"),
		"/bin/plain.sh": []byte("#!/bin/sh\nexec \"$@\"\n"),
	}[path]
}

func TestAnImagesUserFollowsDockersRules(t *testing.T) {
	for _, c := range []struct {
		user, groups string
		ids          idmap.Map
		want         account
	}{
		{"", "", idRange, account{Real: true, Groups: []int{0}, Home: "/root"}},
		{"postgres", "mail 5", idRange,
			account{user: user{70, 71}, Real: true, Groups: []int{5, 8, 9, 71}, Home: "/pg"}},
		{"70:mail", "", idRange, account{user: user{70, 8}, Real: true, Groups: []int{8}, Home: "/pg"}},
		{"1234", "70000", idRange,
			account{user: user{1234, 0}, Real: true, Groups: []int{0}, Home: "/", lacks: []int{70000}}},
		{"70000:70000", "0", idRange,
			account{user: user{70000, 70000}, Groups: []int{70000}, Home: "/", lacks: []int{0}}},
		{"postgres", "mail", singleID, account{user: user{70, 71}, Home: "/pg"}},
		{"root", "", singleID, account{user: user{999, 999}, ForRoot: true, Home: "/root"}},
	} {
		svc := system.Service{Sandbox: system.Sandbox{GroupAdd: strings.Fields(c.groups)}}
		got, err := imageAccount(svc, c.user, c.ids, imageFiles)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c.user)
	}
	for spec, why := range map[string]string{
		"ghost": "the user ghost is not in the image's /etc/passwd", "-1": "the user -1: ",
		"redis:ghosts": "the group of the user redis:ghosts is not in the image's /etc/group",
		"redis":        "the group wheel is not in the image's /etc/group",
	} {
		svc := system.Service{Sandbox: system.Sandbox{GroupAdd: []string{"wheel"}}}
		_, err := imageAccount(svc, spec, singleID, imageFiles)
		assert.ErrorContains(t, err, why)
	}
}

func TestRootsStandInIsWhoTheEntrypointWouldBecome(t *testing.T) {
	for command, uid := range map[string]int{
		"entry.sh serve": 70, "./bin/entry.sh": 70, "/bin/plain.sh mongod": 999, "plain.sh serve --user=redis": 100,
		"serve -u redis": 100, "chown -R redis:redis /data": 100, "serve -g bin off; --cache redis": 999,
	} {
		svc := system.Service{Command: strings.Fields(command), Env: []string{"PATH=/sbin:/bin"}, WorkingDir: "/"}
		assert.Equal(t, uid, standIn(svc, imageFiles).UID, command)
	}
	owning := system.Service{Root: system.Root{Owners: map[string]system.Owner{"/data": {UID: 100}}}}
	assert.Equal(t, user{100, 101}, standIn(owning, imageFiles))
	assert.Equal(t, user{nobody, nobody}, standIn(system.Service{}, func(string) []byte { return nil }))
}

func TestARootThatCannotChangeItsUserHasNoStandIn(t *testing.T) {
	for _, dropped := range []string{"ALL", "SETUID", "SETGID"} {
		svc := system.Service{Sandbox: system.Sandbox{CapDrop: []string{dropped}}}
		got, err := imageAccount(svc, "", singleID, imageFiles)
		require.NoError(t, err)
		assert.Equal(t, account{Home: "/root"}, got, dropped)
	}
}

func TestLayersAreReadAsAnOverlayShowsThem(t *testing.T) {
	top, bottom, outside := t.TempDir(), t.TempDir(), t.TempDir()
	write := func(dir, name, text string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	for _, name := range []string{"etc/old", "etc/new", "etc/gone", "file/inside", "gone/inside"} {
		write(bottom, name, "bottom")
	}
	write(top, "etc/new", "top")
	write(top, "file", "top")
	write(outside, "secret", "outside")
	for name, target := range map[string]string{"link": "../../etc/old", "out": outside, "loop": "loop"} {
		require.NoError(t, os.Symlink(target, filepath.Join(top, name)))
	}
	require.NoError(t, unix.Mkfifo(filepath.Join(top, "pipe"), 0o644))
	require.NoError(t, unix.Mknod(filepath.Join(top, "etc/gone"), unix.S_IFCHR, 0))
	require.NoError(t, unix.Mknod(filepath.Join(top, "gone"), unix.S_IFCHR, 0))
	for path, want := range map[string]string{
		"/etc/old": "bottom", "/etc/new": "top", "/link": "bottom",
		"/etc/gone": "", "/gone/inside": "", "/file/inside": "", "/out/secret": "",
		"/loop": "", "/pipe": "", "/etc": "",
	} {
		assert.Equal(t, want, string(layers{top, bottom}.read(path)), path)
	}
}
