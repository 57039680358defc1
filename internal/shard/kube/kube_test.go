package kube

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
)

func TestTheRoleGrantsWhatIsUsedAndNoMore(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "deploy", "role.yaml"))
	require.NoError(t, err)
	var role struct {
		Rules []struct{ APIGroups, Resources, Verbs []string }
	}
	require.NoError(t, yaml.Unmarshal(text, &role))
	var granted, used []string
	for _, rule := range role.Rules {
		for _, resource := range rule.Resources {
			for _, verb := range rule.Verbs {
				granted = append(granted, fmt.Sprintf("%v %s %s", rule.APIGroups, verb, resource))
			}
		}
	}
	for _, p := range permissions {
		used = append(used, fmt.Sprintf("[%s] %s", p.Group, p))
	}
	require.ElementsMatch(t, used, granted)
}

func TestAJobEndsByItselfAndIsPrivilegedOnlyForDisks(t *testing.T) {
	spec := Spec{
		Image: "image", Shards: 3, Parallel: 2, Budget: time.Hour, Kinds: []string{"net.partition", "clock.jump"},
	}
	job := spec.Job().Spec
	require.Equal(t, int64(75*60), *job.ActiveDeadlineSeconds)
	require.Equal(t, int32(5*60), *job.TTLSecondsAfterFinished)
	require.Nil(t, job.Template.Spec.Containers[0].SecurityContext.Privileged)
	require.Equal(t, "1", job.Template.Spec.Containers[0].Resources.Requests.Cpu().String())
	spec.Kinds = append(spec.Kinds, "disk.power")
	require.True(t, *spec.Job().Spec.Template.Spec.Containers[0].SecurityContext.Privileged)
}

func TestAPodSpecIsReadAsSavedOrRefusedWithItsMistake(t *testing.T) {
	read := func(text string) (corev1.PodSpec, error) {
		file := filepath.Join(t.TempDir(), "pod.yaml")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
		return ReadPodSpec(file)
	}
	wide := "\xff\xfe"
	for _, c := range "nodeSelector: {pool: tests}\r\n" {
		wide += string(c) + "\x00"
	}
	for _, text := range []string{
		"---\nnodeSelector: {pool: tests}\n---\n", "\ufeffnodeSelector:\r\n  pool: tests",
		wide, `{"nodeSelector": {"pool": "tests"}}`,
	} {
		base, err := read(text)
		require.NoError(t, err, text)
		require.Equal(t, map[string]string{"pool": "tests"}, Spec{Base: base}.pod().NodeSelector)
	}
	for text, want := range map[string]string{
		"containers: [{envFrom: [{secretRef: {name: db}}]}]": "envFrom",
		"nodeSelecter: {}":                `unknown field "nodeSelecter"`,
		"containers: [{image: other}]":    "set by thesis",
		"containers: [{}, {}]":            "one container",
		"restartPolicy: Always":           "restartPolicy",
		"nodeName: a\n---\nnodeName: b":   "more than one",
		"nodeName: a\nnodeName: b":        "already set",
		"a: {b, b, b}":                    "given three times",
		"\n" + strings.Repeat("- ", 1002): "line 2: the YAML is nested more than 1000",
	} {
		_, err := read(text)
		require.ErrorContains(t, err, want)
	}
}

func TestOnlyAPodWhoseReplacementWouldFailEndsTheRun(t *testing.T) {
	const (
		killed = `"phase": "Failed", "containerStatuses": [{"name": "thesis",
			"state": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}}]`
		pulling = `"phase": "Pending", "containerStatuses": [{"name": "thesis",
			"state": {"waiting": {"reason": "ErrImagePull"}}}]`
	)
	misnamed := strings.Replace(pulling, "ErrImagePull", "InvalidImageName", 1)
	for _, tc := range []struct {
		pod    string
		anyRan bool
		want   schema.Code
	}{
		{`{"status": {` + killed + `}}`, true, schema.KubernetesFailed},
		{`{"status": {` + killed + `, "reason": "Evicted"}}`, true, ""},
		{`{"status": {` + killed + `, "conditions": [{"type": "DisruptionTarget", "status": "True"}]}}`, true, ""},
		{`{"status": {` + killed + `}, "metadata": {"deletionTimestamp": "2026-12-25T00:00:00Z"}}`, true, ""},
		{`{"status": {` + pulling + `}}`, false, ""},
		{`{"status": {` + strings.Replace(pulling, "ErrImagePull", "ImagePullBackOff", 1) + `}}`, false, ""},
		{`{"status": {` + misnamed + `}}`, false, schema.KubernetesImage},
		{`{"status": {` + misnamed + `}}`, true, ""},
	} {
		var p corev1.Pod
		require.NoError(t, json.Unmarshal([]byte(tc.pod), &p))
		if err := permanentFailure(p, tc.anyRan); tc.want == "" {
			require.NoError(t, err, tc.pod)
		} else {
			require.Error(t, err, tc.pod)
			require.Equal(t, tc.want, schema.ReasonOf(err, "").Code)
		}
	}
	var job batchv1.Job
	require.NoError(t, jobEnd(job))
	job.Status.Conditions = []batchv1.JobCondition{
		{Type: batchv1.JobFailed, Status: corev1.ConditionTrue, Reason: "DeadlineExceeded"},
	}
	require.ErrorContains(t, jobEnd(job), "DeadlineExceeded")
}

func TestAJobThatHasRunWaitsLongerForRoom(t *testing.T) {
	unplaced := []corev1.Pod{{Status: corev1.PodStatus{
		Phase: corev1.PodPending,
		Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse,
			Message: "Insufficient cpu"}},
	}}}
	stalled := func(ran bool, idle time.Duration) error {
		s := &session{Work: Work{Pending: time.Minute, Note: func(string) {}}, ran: ran, lastRan: time.Now().Add(-idle)}
		return s.stalled(t.Context(), batchv1.Job{}, unplaced)
	}
	require.NoError(t, stalled(false, 5*time.Second))
	require.ErrorContains(t, stalled(false, 2*time.Minute), "Insufficient cpu")
	require.NoError(t, stalled(true, 2*time.Minute))
	require.ErrorContains(t, stalled(true, leastPendingOnceRun), "Insufficient cpu")
}

func TestAFailThatWasLostWithItsPodIsNotCoveredByTheRerun(t *testing.T) {
	var notes []string
	s := &session{
		Work: Work{Note: func(line string) { notes = append(notes, line) }}, Outcome: Outcome{Runs: make([]string, 2)},
	}
	lost := &podClient{session: s, name: "shard 0/2"}
	fmt.Fprint(lost, "world-0001  PASS  9 operations\nworld-0003  FA")
	require.Empty(t, lost.failure)
	fmt.Fprint(lost, "IL no-crash/exit\n")
	require.Equal(t, []string{"shard 0/2  world-0001  PASS  9 operations", "shard 0/2  world-0003  FAIL no-crash/exit"},
		notes)
	require.NoError(t, s.receive(lost))
	require.NoError(t, s.receive(&podClient{run: "clean"}))
	require.ErrorContains(t, s.lostFailure(), "world-0003  FAIL")
	require.NoError(t, s.receive(&podClient{index: 1, run: "failed", failed: true}))
	require.NoError(t, s.lostFailure())
}
