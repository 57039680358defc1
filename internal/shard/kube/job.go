// Package kube runs the shards of a run as an Indexed Job, and brings their
// evidence back. Kubernetes places, evicts and replaces the pods; this package
// only gives each its order, and tells a wait from a dead end.
package kube

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	yamlv3 "go.yaml.in/yaml/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/project/yamlsize"
	"github.com/thesis/thesis/internal/shard/kube/pod"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	container = "thesis"
	// slack is what a Job may last beyond its budget: for pulling the image, and for sending the evidence.
	slack = 15 * time.Minute
	// ttl is how long a Job that has ended is kept if its client is gone.
	ttl = 5 * time.Minute
	// replacements bounds the pods that one shard may lose other than by eviction.
	replacements = 5
	maxPodSpec   = 1 << 20
	// cacheVariable says where images are unpacked.
	cacheVariable = "XDG_CACHE_HOME"
)

// Spec is what a Job is made from. It holds nothing of the project.
type Spec struct {
	Namespace, Image string
	Shards, Parallel int
	Budget           time.Duration
	// Kinds are those of the faults that the pods must be able to inject.
	Kinds []string
	// Images says that the pods may have to pull images, and run services from them.
	Images bool
	// Base holds the user's own settings for each pod.
	Base corev1.PodSpec
}

// ReadPodSpec reads a file of settings for each pod.
func ReadPodSpec(file string) (base corev1.PodSpec, err error) {
	var written []byte
	f, err := os.Open(file)
	if err == nil {
		defer f.Close()
		written, err = io.ReadAll(io.LimitReader(text.NewReader(f), maxPodSpec+1))
	}
	switch {
	case err != nil:
	case len(written) > maxPodSpec:
		err = errors.New("it is larger than 1 MiB")
	default:
		err = checkDocuments(written)
	}
	if err == nil {
		err = yaml.UnmarshalStrict(written, &base)
	}
	if err == nil {
		err = checkBase(base)
	}
	if err != nil {
		return base, schema.ConfigInvalid.Reason("--pod-spec %s: %v", file, err).
			Try("give the fields of a pod's spec, such as: nodeSelector: {pool: tests}")
	}
	return base, nil
}

// checkDocuments refuses YAML that is past a limit, or that is more than one document.
func checkDocuments(text []byte) error {
	var first, second yamlv3.Node
	documents := yamlv3.NewDecoder(bytes.NewReader(text))
	if err := documents.Decode(&first); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return yamlsize.Explain(err)
	}
	if _, refusal := new(yamlsize.Meter).Measure(first.Content[0]); refusal != nil {
		return refusal
	}
	if documents.Decode(&second) == nil && second.Content[0].ShortTag() != "!!null" {
		return errors.New("it holds more than one document")
	}
	return nil
}

// checkBase refuses what would be overwritten, or would keep a pod from ending.
func checkBase(base corev1.PodSpec) error {
	if len(base.Containers) > 1 || base.RestartPolicy != "" {
		return errors.New("it may describe one container, and no restartPolicy")
	}
	for _, c := range base.Containers {
		if c.Name != "" && c.Name != container || c.Image != "" || c.Command != nil || c.Args != nil {
			return errors.New("the container's name, image, command and args are set by thesis")
		}
		if c.EnvFrom != nil {
			return errors.New("envFrom would not reach the project, " +
				"whose variables are taken from where thesis is started")
		}
	}
	return nil
}

// Job returns a new Job, under a fresh name.
func (s Spec) Job() *batchv1.Job {
	labels := map[string]string{"app.kubernetes.io/name": "thesis", "app.kubernetes.io/managed-by": "thesis"}
	evicted := batchv1.PodFailurePolicyOnPodConditionsPattern{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue,
	}
	lifetime := s.Budget.Seconds() + slack.Seconds()
	if s.Images {
		lifetime += pod.MaxPull.Seconds()
	}
	name := "thesis-" + strings.ToLower(rand.Text()[:10])
	return &batchv1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: s.Namespace, Labels: labels},
		Spec: batchv1.JobSpec{
			CompletionMode: new(batchv1.IndexedCompletion),
			Completions:    new(int32(s.Shards)), Parallelism: new(int32(s.Shards)),
			BackoffLimitPerIndex: new(int32(replacements)), MaxFailedIndexes: new(int32(0)),
			PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
				Action:          batchv1.PodFailurePolicyActionIgnore,
				OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{evicted},
			}}},
			ActiveDeadlineSeconds:   new(int64(math.Ceil(lifetime))),
			TTLSecondsAfterFinished: new(int32(ttl.Seconds())),
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: s.pod(),
			},
		},
	}
}

func (s Spec) pod() corev1.PodSpec {
	p := *s.Base.DeepCopy()
	if len(p.Containers) == 0 {
		p.Containers = make([]corev1.Container, 1)
	}
	c := &p.Containers[0]
	c.Name, c.Image, c.Command = container, s.Image, []string{"thesis", "pod", "serve"}
	c.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	c.SecurityContext = cmp.Or(c.SecurityContext, s.privileges())
	if s.Images && !slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == cacheVariable }) {
		c.Env = append(c.Env, corev1.EnvVar{Name: cacheVariable, Value: pod.CacheDir})
	}
	if worlds := int64(max(s.Parallel, 1)); c.Resources.Requests == nil && c.Resources.Limits == nil {
		c.Resources.Requests = corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewMilliQuantity(500*worlds, resource.DecimalSI),
			corev1.ResourceMemory: *resource.NewQuantity(512<<20*worlds, resource.BinarySI),
		}
	}
	for _, v := range []struct {
		name, path string
		medium     corev1.StorageMedium
	}{
		{"thesis-work", pod.WorkDir, ""},
		{"thesis-control", pod.ControlDir, corev1.StorageMediumMemory},
		{"thesis-tmp", "/tmp", ""},
	} {
		empty := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: v.medium}}
		p.Volumes = append(p.Volumes, corev1.Volume{Name: v.name, VolumeSource: empty})
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: v.name, MountPath: v.path})
	}
	p.RestartPolicy, p.DNSPolicy = corev1.RestartPolicyNever, cmp.Or(p.DNSPolicy, corev1.DNSDefault)
	p.AutomountServiceAccountToken = cmp.Or(p.AutomountServiceAccountToken, new(false))
	p.EnableServiceLinks = cmp.Or(p.EnableServiceLinks, new(false))
	p.TerminationGracePeriodSeconds = cmp.Or(p.TerminationGracePeriodSeconds, new(int64(5)))
	return p
}

// capabilities are those that every world needs: for its namespaces and mounts,
// its links, its packet sockets, and the id maps and files of its services.
var capabilities = []corev1.Capability{
	"SYS_ADMIN", "NET_ADMIN", "NET_RAW", "SETUID", "SETGID", "SETFCAP", "CHOWN", "DAC_OVERRIDE", "FOWNER",
}

// imageCapabilities make the pod a whole root, which keeps the setgid bits of an image, and may signal and trace any
// user. With less, the agent would start in a user namespace, where a container's masked /proc cannot be mounted.
var imageCapabilities = []corev1.Capability{"FSETID", "KILL", "SYS_PTRACE"}

// privileges returns the least with which a pod can run its services and inject its faults.
func (s Spec) privileges() *corev1.SecurityContext {
	c := &corev1.SecurityContext{RunAsUser: new(int64(0)), RunAsGroup: new(int64(0)), ReadOnlyRootFilesystem: new(true)}
	needsPrivilege := func(kind string) bool { f := fault.Needs(kind); return f != nil && f.Privileged }
	if slices.ContainsFunc(s.Kinds, needsPrivilege) {
		c.Privileged = new(true)
		return c
	}
	c.Capabilities = &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: capabilities}
	if s.Images {
		c.Capabilities.Add = slices.Concat(capabilities, imageCapabilities)
	}
	// The runtimes' default profiles forbid mount and pivot_root.
	c.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeUnconfined}
	c.AppArmorProfile = &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined}
	return c
}

// Manifest returns a Job as YAML.
func Manifest(job *batchv1.Job) ([]byte, error) { return yaml.Marshal(job) }
