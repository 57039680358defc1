package kube

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/thesis/thesis/pkg/schema"
)

const (
	// pendingPull lets the kubelet try a failed pull twice more: it waits 10 s, and then 20 s.
	pendingPull = 50 * time.Second
	// leastPendingOnceRun is the least wait for a pod once some pod has run: the Job is then
	// known to fit, and the node that was lost or taken may soon be replaced.
	leastPendingOnceRun = 10 * time.Minute
)

// permanentFailure returns why a pod shows that its replacement would fail too. Once
// some pod has run, a container that cannot be started may be a problem of one node.
func permanentFailure(p corev1.Pod, anyRan bool) error {
	if p.DeletionTimestamp != nil {
		return nil
	}
	if why, stuck := unstartable(p); stuck && !anyRan && !retriesPull(p) {
		return why
	}
	_, disrupted := condition(p, corev1.DisruptionTarget, corev1.ConditionTrue)
	if p.Status.Phase != corev1.PodFailed || p.Status.Reason != "" || disrupted {
		return nil
	}
	for _, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		end := c.State.Terminated
		if end == nil || end.ExitCode == 0 {
			continue
		}
		code := schema.KubernetesFailed
		unusable := end.Reason == "StartError" || int(end.ExitCode) == schema.ConfigError.ExitCode()
		if c.Name == container && (unusable || !anyRan && end.Reason != "OOMKilled") {
			code = schema.KubernetesImage
		}
		return code.Reason("the pod %s ended with status %d (%s): %s",
			p.Name, end.ExitCode, end.Reason, strings.TrimSpace(end.Message))
	}
	return nil
}

func unstartable(p corev1.Pod) (schema.Reason, bool) {
	for _, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		switch w := c.State.Waiting; {
		case w == nil:
		case strings.Contains(w.Reason, "Image") || w.Reason == "RegistryUnavailable":
			return schema.KubernetesImage.Reason("the image %s cannot be pulled: %s: %s",
				c.Image, w.Reason, w.Message), true
		case strings.HasSuffix(w.Reason, "Error"):
			return schema.KubernetesFailed.Reason("the pod %s cannot be started: %s: %s",
				p.Name, w.Reason, w.Message), true
		}
	}
	return schema.Reason{}, false
}

// retriesPull reports whether a pod waits for a pull that may work at the kubelet's next try. The
// kubelet words a missing image as it does a rate limit, so only time tells them apart.
func retriesPull(p corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses),
		func(c corev1.ContainerStatus) bool {
			return c.State.Waiting != nil && slices.Contains(
				[]string{"ErrImagePull", "ImagePullBackOff", "ImageInspectError", "RegistryUnavailable"},
				c.State.Waiting.Reason)
		})
}

func condition(p corev1.Pod, kind corev1.PodConditionType, is corev1.ConditionStatus) (corev1.PodCondition, bool) {
	for _, c := range p.Status.Conditions {
		if c.Type == kind && c.Status == is {
			return c, true
		}
	}
	return corev1.PodCondition{}, false
}

// jobEnd returns why a Job will start no more pods, if it will not.
func jobEnd(job batchv1.Job) error {
	for _, c := range job.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobFailed, c.Type == batchv1.JobFailureTarget:
			return schema.KubernetesFailed.Reason("the Job %s failed: %s: %s", job.Name, c.Reason, c.Message)
		case c.Type == batchv1.JobComplete:
			return schema.KubernetesImage.Reason("the pods of the Job %s ended before they sent their evidence",
				job.Name)
		}
	}
	return nil
}

// stalled returns what has kept every pod from running for too long.
// Pods that wait while others run are a queue, and one that is pulling its image is on its way.
func (s *session) stalled(ctx context.Context, job batchv1.Job, pods []corev1.Pod) error {
	const settle = time.Second
	if time.Since(s.lastRan) < min(settle, s.patience(nil)) {
		return nil
	}
	why, found := s.obstacle(ctx, job, pods)
	switch {
	case !found:
		s.lastRan = time.Now()
	case time.Since(s.lastRan) >= s.patience(pods) && !s.pullsAgain(ctx, pods):
		return why
	default:
		s.wait("a pod: " + why.Message)
	}
	return nil
}

// patience is how long none of the pods may run.
func (s *session) patience(pods []corev1.Pod) time.Duration {
	switch {
	case s.ran:
		return max(s.Pending, leastPendingOnceRun)
	case slices.ContainsFunc(pods, retriesPull):
		return cmp.Or(s.Pending, pendingPull)
	}
	return cmp.Or(s.Pending, DefaultPending)
}

// pullsAgain reports a retry that is under way. Until it ends, the pod's status shows the last failure.
func (s *session) pullsAgain(ctx context.Context, pods []corev1.Pod) bool {
	return slices.ContainsFunc(pods, func(p corev1.Pod) bool {
		return retriesPull(p) && s.lastStep(ctx, p.UID).Reason == "Pulling"
	})
}

func (s *session) obstacle(ctx context.Context, job batchv1.Job, pods []corev1.Pod) (why schema.Reason, found bool) {
	for _, p := range pods {
		if p.DeletionTimestamp != nil || p.Status.Phase != corev1.PodPending {
			continue
		}
		if c, unplaced := condition(p, corev1.PodScheduled, corev1.ConditionFalse); unplaced {
			why = schema.KubernetesUnschedulable.Reason("no pod can be scheduled: %s", cmp.Or(c.Message, c.Reason))
		} else if stuck, is := unstartable(p); is {
			why = stuck
		} else if warning := s.warning(ctx, p.UID); warning != "" {
			why = schema.KubernetesUnschedulable.Reason("the pod %s cannot be set up: %s", p.Name, warning).
				Try("mend the cause on the node %s, or in --pod-spec", p.Spec.NodeName)
		} else if p.Spec.NodeName == "" {
			why = schema.KubernetesUnschedulable.Reason("no scheduler has taken the pod %s", p.Name)
		} else {
			return why, false
		}
		found = true
	}
	if found {
		return why, true
	}
	// Admission and quotas refuse a pod only when the Job creates it, and say so only in an event.
	warning := s.warning(ctx, job.UID)
	return schema.KubernetesForbidden.Reason("the Job cannot create its pods: %s", warning), warning != ""
}

// warning returns an object's last step, if that failed.
func (s *session) warning(ctx context.Context, object types.UID) string {
	if last := s.lastStep(ctx, object); last.Type == corev1.EventTypeWarning {
		return last.Reason + ": " + last.Message
	}
	return ""
}

// lastStep returns an object's last event, if one can be read. It leaves out the warnings that hold
// nothing up, and those about scheduling, which is known better from a pod's status.
func (s *session) lastStep(ctx context.Context, object types.UID) (last corev1.Event) {
	var events corev1.EventList
	req := s.core(http.MethodGet, "events").Param("fieldSelector", "involvedObject.uid="+string(object))
	if call(ctx, req, nil, &events) != nil {
		return last
	}
	for _, e := range events.Items {
		failed := strings.HasPrefix(e.Reason, "Failed") && e.Reason != "FailedScheduling"
		if (failed || e.Type == corev1.EventTypeNormal) && !e.LastTimestamp.Before(&last.LastTimestamp) {
			last = e
		}
	}
	return last
}
