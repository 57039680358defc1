package kube

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/thesis/thesis/pkg/schema"
)

// These are the failures that a real cluster cannot be made to show on cue.
func TestAJobThatMayExistIsAlwaysRemovedOrReported(t *testing.T) {
	for name, tc := range map[string]struct {
		// statuses answer the requests about the Job, by method. The default is 200.
		statuses map[string]int
		want     []schema.Code
		deletes  int32
	}{
		"refused":            {map[string]int{"POST": 403}, []schema.Code{schema.KubernetesForbidden}, 0},
		"invalid":            {map[string]int{"POST": 422}, []schema.Code{schema.ConfigInvalid}, 0},
		"perhaps created":    {map[string]int{"POST": 504}, []schema.Code{schema.KubernetesUnreachable}, 1},
		"deleted by another": {map[string]int{"GET": 404, "DELETE": 404}, []schema.Code{schema.KubernetesFailed}, 1},
		"permission withdrawn": {map[string]int{"GET": 403, "DELETE": 403},
			[]schema.Code{schema.KubernetesForbidden, schema.KubernetesLeftover}, 1},
		"no server": {nil, []schema.Code{schema.KubernetesUnreachable}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var deletes atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if tc.statuses == nil {
					panic(http.ErrAbortHandler)
				}
				if r.Method == http.MethodDelete {
					deletes.Add(1)
				}
				w.Header().Set("Content-Type", "application/json")
				if strings.HasPrefix(r.URL.Path, "/apis/batch/v1/namespaces/nightly/jobs") {
					w.WriteHeader(cmp.Or(tc.statuses[r.Method], http.StatusOK))
				}
				fmt.Fprint(w, `{"status": {"allowed": true}}`)
			}))
			c := connectTo(t, server)
			outcome := c.Run(t.Context(), Work{Job: Spec{Shards: 1}.Job(), Pending: time.Hour, Note: func(string) {}})
			var codes []schema.Code
			for _, why := range outcome.Problems {
				codes = append(codes, why.Code)
			}
			require.Equal(t, tc.want, codes, "%v", outcome.Problems)
			require.Equal(t, tc.deletes, deletes.Load())
		})
	}
}

func connectTo(t *testing.T, server *httptest.Server) *Cluster {
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `apiVersion: v1
kind: Config
clusters: [{name: mock, cluster: {server: %q}}]
contexts: [{name: mock, context: {cluster: mock, namespace: other}}]
`, server.URL), 0o600))
	_, err := Connect(Access{Kubeconfig: kubeconfig, Context: "absent"})
	require.ErrorContains(t, err, "absent")
	c, err := Connect(Access{kubeconfig, "mock", "nightly"})
	require.NoError(t, err)
	return c
}

func TestAFailedPullEndsTheRunOnlyOnceItsRetriesHaveFailed(t *testing.T) {
	var lastStep string
	cluster := connectTo(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"items": [{"type": "Normal", "reason": %q}]}`, lastStep)
	})))
	pods := []corev1.Pod{{Status: corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: []corev1.ContainerStatus{{
		State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "QPS"}},
	}}}}}
	stalled := func(pending, idle time.Duration, step string) error {
		lastStep = step
		s := &session{Cluster: cluster, Work: Work{Pending: pending, Note: func(string) {}}, lastRan: time.Now().Add(-idle)}
		return s.stalled(t.Context(), batchv1.Job{}, pods)
	}
	require.NoError(t, stalled(0, 2*DefaultPending, "BackOff"))
	require.ErrorContains(t, stalled(0, pendingPull, "BackOff"), "cannot be pulled: ErrImagePull: QPS")
	require.NoError(t, stalled(0, time.Hour, "Pulling"))
	require.NoError(t, stalled(time.Hour, 2*pendingPull, "BackOff"))
	require.Error(t, stalled(time.Second, time.Second, "BackOff"))
}
