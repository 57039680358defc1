package kube

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/thesis/thesis/internal/shard/kube/pod"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/registry"
	"github.com/thesis/thesis/pkg/schema"
)

func pinnerOf(t *testing.T, dir string, base corev1.PodSpec, services ...system.Service) *pinner {
	t.Setenv("DOCKER_HOST", testenv.NoDocker)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	upload, err := pod.Survey(dir)
	require.NoError(t, err)
	return newPinner(system.System{Dir: dir, Services: services}, upload, base, func(string) {})
}

func TestEveryPodIsToldWhatTheTagFirstMeantAndOnlyItsLogin(t *testing.T) {
	r := registry.Start(t, registry.NoEngine, registry.Basic)
	push := func(content string) string {
		files := map[string]string{"db": content}
		return r.Push(t, "db:1",
			registry.Image{Architecture: "amd64", Files: files}, registry.Image{Architecture: "arm64", Files: files})
	}
	name, config := push("first"), t.TempDir()
	t.Setenv("DOCKER_CONFIG", config)
	require.NoError(t, os.WriteFile(filepath.Join(config, "config.json"), fmt.Appendf(nil,
		`{"auths": {%q: {"username": %q, "password": %q}, "127.0.0.1:1": {"username": "u", "password": "unrelated"}}}`,
		r.Address, registry.User, registry.Password), 0o600))
	var blobs atomic.Int32
	r.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if strings.Contains(request.URL.Path, "/blobs/") {
			blobs.Add(1)
		}
		next.ServeHTTP(w, request)
	})
	newPinner := func() *pinner {
		base := corev1.PodSpec{HostNetwork: true, NodeSelector: map[string]string{corev1.LabelArchStable: "arm64"}}
		return pinnerOf(t, t.TempDir(), base, system.Service{Name: "a", Image: name},
			system.Service{Name: "b", Image: name, Program: "db"})
	}
	p := newPinner()
	require.Equal(t, pod.Wants{Platform: "linux/arm64", Services: []string{"a"}}, p.expected())
	early, err := p.pin(t.Context(), p.expected())
	require.NoError(t, err)
	require.Zero(t, early.System, "the program is the pod's")
	require.EqualValues(t, 1, blobs.Load(), "only the settings are read")

	push("moved")
	both := pod.Wants{Platform: "linux/arm64", Services: []string{"a", "b"}}
	pins, err := p.answer(t.Context(), both)
	require.NoError(t, err)
	require.Equal(t, map[string]schema.ServiceDigest{"a": early.Images["a"], "b": early.Images["a"]}, pins.Images)
	require.NotZero(t, pins.System)
	line, err := pod.Line(pins)
	require.NoError(t, err)
	require.Contains(t, string(line), registry.Password)
	require.NotContains(t, string(line), "unrelated")

	_, err = p.answer(t.Context(), p.expected())
	require.ErrorContains(t, err, "it would run a from images, and another pod a, b")
	other := pod.Wants{Platform: "linux/amd64", Services: both.Services}
	_, err = p.answer(t.Context(), other)
	require.ErrorContains(t, err, "its node is linux/amd64, and another pod's is linux/arm64")

	moved, err := newPinner().answer(t.Context(), both)
	require.NoError(t, err)
	foreign, err := newPinner().answer(t.Context(), other)
	require.NoError(t, err)
	require.NotEqual(t, pins.System, moved.System)
	require.NotEqual(t, moved.Images["a"].Pulled, foreign.Images["a"].Pulled)
}

func TestAnImageThatNoPodCouldGetIsRefused(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	for _, name := range []string{"sent.tar", "ignored.tar", pod.IgnoreFile} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("ignored.tar"), 0o755))
	}
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "layout")))
	require.NoError(t, os.Symlink("sent.tar", filepath.Join(dir, "link.tar")))
	for want, services := range map[string][]system.Service{
		"which the pods are not sent": {
			{Archive: outside}, {Archive: filepath.Join(dir, "ignored.tar")}, {Archive: filepath.Join(dir, "layout")},
		},
		"cannot use the archive": {
			{Archive: filepath.Join(dir, "sent.tar")}, {Archive: filepath.Join(dir, "link.tar")},
		},
		"a pod has no builder":        {{Build: &system.Build{}}},
		"it lacks the programs of db": {{Build: &system.Build{}, Program: "db"}},
		"a pod's loopback is its own": {{Image: "localhost:1/db"}, {Image: "127.0.0.1:1/db"}, {Image: "[::1]:1/db"}},
	} {
		for _, svc := range services {
			svc.Name = "db"
			wants := pod.Wants{Platform: "linux/amd64", Services: []string{"db"}}
			_, err := pinnerOf(t, dir, corev1.PodSpec{}, svc).answer(t.Context(), wants)
			require.ErrorContains(t, err, want)
			require.Equal(t, schema.ConfigInvalid, schema.ReasonOf(err, "").Code)
		}
	}

	p := pinnerOf(t, dir, corev1.PodSpec{})
	require.True(t, p.mayWant(system.Service{Program: "db", Image: "127.0.0.1:1/db"}))
	require.False(t, p.mayWant(system.Service{Hostname: "db", Program: "./sent.tar", Image: "127.0.0.1:1/db"}))
	require.True(t, p.mayWant(system.Service{Program: "./sent.tar", Image: "127.0.0.1:1/db"}), "a client's script")
	require.False(t, p.mayWant(system.Service{Program: "db", Build: &system.Build{}}))
}

func TestOnlyAJobOfImagesGetsWhatImagesNeed(t *testing.T) {
	plain, images := Spec{}.Job().Spec, Spec{Images: true}.Job().Spec
	require.Equal(t, int64(pod.MaxPull.Seconds()), *images.ActiveDeadlineSeconds-*plain.ActiveDeadlineSeconds)
	without, with := plain.Template.Spec.Containers[0], images.Template.Spec.Containers[0]
	require.NotContains(t, without.SecurityContext.Capabilities.Add, corev1.Capability("SYS_PTRACE"))
	require.Contains(t, with.SecurityContext.Capabilities.Add, corev1.Capability("SYS_PTRACE"))
	require.Empty(t, without.Env)
	require.Equal(t, []corev1.EnvVar{{Name: cacheVariable, Value: pod.CacheDir}}, with.Env)

	own := []corev1.EnvVar{{Name: cacheVariable, Value: "/kept"}}
	base := corev1.PodSpec{Containers: []corev1.Container{{Env: own}}}
	require.Equal(t, own, Spec{Images: true, Base: base}.pod().Containers[0].Env)
}

func TestTheBudgetBeginsWhenAPodHasItsImages(t *testing.T) {
	s := &session{Work: Work{Budget: time.Hour, Note: func(string) {}}}
	c := &podClient{session: s}
	fmt.Fprintln(c, "pulling db")
	require.Equal(t, time.Hour, s.left())
	fmt.Fprintln(c, pod.Ready+" after 9m")
	require.Less(t, s.left(), time.Hour)
}

func TestAPodsRefusalKeepsTheDigestThatPinsAnImage(t *testing.T) {
	unpinned := schema.LockMissing.Reason("a tag can move").Try(`give the client "image_digest: 81f9"`)
	require.Equal(t, unpinned, advise(unpinned))
	require.Contains(t, advise(schema.LockDrift.Reason("another oracle")).Hint, "build the image")
}
