package kube

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/backend/all"
	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/project/compose"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/shard"
	"github.com/thesis/thesis/internal/shard/kube/pod"
	"github.com/thesis/thesis/pkg/schema"
)

// DefaultPending is Options.Pending unless that is set.
const DefaultPending = 15 * time.Second

// podBackend names the backend that runs the worlds in a pod.
var podBackend = all.InPods.Name

// Options are --on kubernetes and the flags that go with it.
type Options struct {
	On, Image string
	Shards    int
	Access
	// PodSpec names a file of settings for each pod.
	PodSpec string
	// Pending is how long no pod may run, for a cause that the cluster names.
	Pending time.Duration
	// Command and Flags say what to test, as each shard is to be told.
	Command string
	Flags   []string
}

// Misuse refuses the flags of a run on a cluster.
func Misuse(format string, args ...any) error {
	return schema.ConfigInvalid.Reason(format, args...).Try("--on kubernetes --image IMAGE --shards N")
}

// Check refuses options that are incomplete, or that the runner's contradict.
func (o Options) Check(r shard.Runner) error {
	switch {
	case o.On != "kubernetes":
		return Misuse("--on: worlds cannot run on %q", o.On)
	case o.Image == "" || o.Shards == 0:
		return Misuse("--on kubernetes needs --image and --shards")
	case strings.ContainsFunc(o.Image, func(r rune) bool { return r <= ' ' }):
		return Misuse("--image: %q is not the name of an image", o.Image)
	case r.Part.Count > 0:
		return Misuse("--on kubernetes runs every shard, so it cannot take --shard")
	case cmp.Or(r.Backend, podBackend) != podBackend:
		return Misuse("in a pod, worlds run on the %s backend, not on %q", podBackend, r.Backend)
	}
	return nil
}

// Remote is a run or a search that is ready to be sent to a cluster.
type Remote struct {
	batch   shard.Batch
	options Options
	spec    Spec
	order   pod.Order
	upload  *pod.Upload
	lock    *schema.Lock
	pinner  *pinner
	// expected is what a pod will be told if it is as pinner expects.
	expected pod.Pins
}

// Prepare makes every refusal that needs no cluster.
func Prepare(ctx context.Context, b shard.Batch, o Options) (_ *Remote, err error) {
	p := b.Test.Project
	args := append([]string{o.Command, fmt.Sprint("--seed=", b.Seed), "--backend=" + podBackend}, o.Flags...)
	r := &Remote{batch: b, options: o, order: pod.Order{Args: args, Request: b.Request}, spec: Spec{
		Namespace: o.Namespace, Image: o.Image, Shards: o.Shards,
		Parallel: b.Parallel, Budget: b.BudgetOf(b.Test), Kinds: b.Kinds,
	}}
	r.order.Request.Dir = p.Dir
	for _, file := range p.Compose {
		if !filepath.IsLocal(file) {
			const outside = "%s is outside the project's folder, which is all that a pod is sent"
			return nil, p.At("compose").Errorf(outside, file).Try("move thesis.yaml up to a folder that holds it")
		}
	}
	if o.PodSpec != "" {
		if r.spec.Base, err = ReadPodSpec(o.PodSpec); err != nil {
			return nil, err
		}
	}
	if r.order.Env, err = variables(ctx, b.Test); err != nil {
		return nil, err
	}
	if err := r.checkPodEnv(); err != nil {
		return nil, err
	}
	if r.order.System, err = pod.SettingsOf(b.Test.System, p.Dir); err != nil {
		return nil, err
	}
	if r.upload, err = pod.Survey(p.Dir); err != nil {
		return nil, err
	}
	if r.lock, err = shard.ApprovedLock(p, b.Unlocked); err != nil {
		return nil, err
	}
	return r, r.prepareImages(ctx)
}

// prepareImages resolves the images that every pod will need. One that only stands in for a program is left until a
// pod lacks that program.
func (r *Remote) prepareImages(ctx context.Context) (err error) {
	r.pinner = newPinner(r.batch.Test.System, r.upload, r.spec.Base, r.batch.Note)
	r.spec.Images = slices.ContainsFunc(r.pinner.sys.Services, r.pinner.mayWant)
	wants := r.pinner.expected()
	if _, used := r.order.Env[cacheVariable]; used && len(wants.Services) > 0 {
		return schema.ConfigInvalid.Reason("the project uses the variable %s, which tells a pod where to unpack images",
			cacheVariable).Try("use another variable")
	}
	if asked := os.Getenv(platform.Variable); asked != "" && r.spec.Images {
		r.order.Env[platform.Variable] = new([]byte(asked))
	}
	r.expected, err = r.pinner.pin(ctx, wants)
	return err
}

// variables returns those that the project uses, with nil for one that is not set. A pod keeps its image's PATH.
func variables(ctx context.Context, t *run.Test) (map[string]*[]byte, error) {
	names, err := compose.Inherited(ctx, t.Project.ComposeOptions(t.Profile))
	secrets, values := append(client.SecretNames(t.Profile.Client.Stored), t.ProbeSecrets()...), map[string]*[]byte{}
	for _, name := range append(names, secrets...) {
		value, set := os.LookupEnv(name)
		if values[name] = nil; set {
			values[name] = new(append([]byte{}, value...))
		} else if slices.Contains(secrets, name) {
			return nil, t.Project.At("client").Errorf("the test needs the variable %s, which is not set", name).
				Try("export it")
		}
	}
	delete(values, "PATH")
	return values, err
}

func (r *Remote) checkPodEnv() error {
	const clash = "--pod-spec %s sets %s, which the project takes from where thesis is started"
	for _, container := range r.spec.Base.Containers {
		for _, v := range container.Env {
			if _, used := r.order.Env[v.Name]; used {
				return schema.ConfigInvalid.Reason(clash, r.options.PodSpec, v.Name).Try("export it here instead")
			}
		}
	}
	return nil
}

// Plan is what would be sent to a cluster.
type Plan struct {
	Schema    string   `json:"schema"`
	Profile   string   `json:"profile"`
	Seed      int64    `json:"seed"`
	Planned   int      `json:"planned"`
	Manifests []any    `json:"manifests"`
	Command   []string `json:"command"`
	// Variables are the names of those that are set.
	Variables []string `json:"variables"`
	Files     int64    `json:"files"`
	Size      int64    `json:"size"`
	// Images are those that every pod would need, if its platform is Platform.
	Images   []PlannedImage `json:"images,omitempty"`
	Platform string         `json:"platform,omitempty"`
	// System is the digest that each pod's would be held to, unless that depends on programs of the pod's image.
	System schema.Digest `json:"system,omitzero"`
	// Logins are the repositories whose credentials would be sent.
	Logins []string `json:"logins,omitempty"`
	// Fallbacks are the services that would run from their images if the pod's image lacked their programs.
	Fallbacks []string `json:"fallbacks,omitempty"`
	// YAML spells the manifests.
	YAML []byte `json:"-"`
}

// PlannedImage is a service's image, which a pod either pulls by its digest or is sent as an archive.
type PlannedImage struct {
	Service string        `json:"service"`
	Digest  schema.Digest `json:"digest"`
	Pulled  string        `json:"pulled,omitempty"`
	Archive string        `json:"archive,omitempty"`
}

// Plan sends nothing.
func (r *Remote) Plan() (p Plan, err error) {
	job := r.spec.Job()
	p = Plan{
		Profile: r.batch.Test.Profile.Name, Seed: r.batch.Seed, Planned: len(r.batch.Worlds), Manifests: []any{job},
		Command: r.order.Args, Variables: []string{}, Files: r.upload.Files, Size: r.upload.Size,
	}
	for name, value := range r.order.Env {
		if value != nil {
			p.Variables = append(p.Variables, name)
		}
	}
	slices.Sort(p.Variables)
	p.System = r.expected.System
	for _, login := range r.expected.Logins {
		p.Logins = append(p.Logins, login.Repository)
	}
	for _, svc := range r.pinner.sys.Services {
		if image, needed := r.expected.Images[svc.Name]; needed {
			archive, _ := filepath.Rel(r.pinner.sys.Dir, svc.Archive)
			p.Images = append(p.Images, PlannedImage{svc.Name, image.Digest, image.Pulled, filepath.ToSlash(archive)})
			p.Platform = r.pinner.expected().Platform
		} else if r.pinner.mayWant(svc) {
			p.Fallbacks = append(p.Fallbacks, svc.Name)
		}
	}
	p.YAML, err = Manifest(job)
	return p, err
}

// Run plays the shards as a Job, and merges those that come back. It calls begin before it asks the
// cluster for anything. If there is nothing to merge, others holds the problems beyond the error.
func (r *Remote) Run(ctx context.Context, begin func()) (_ shard.Merged, others []schema.Reason, _ error) {
	cluster, err := Connect(r.options.Access)
	if err != nil {
		return shard.Merged{}, nil, err
	}
	r.spec.Namespace = cluster.Namespace
	work := Work{
		Job: r.spec.Job(), Order: r.order, Budget: r.spec.Budget, Pending: r.options.Pending,
		StopAtFail: r.batch.StopAtFail, Corpus: corpus.Open(r.batch.Test.Project.Dir), Note: r.batch.Note,
		Pin: r.pinner.answer,
	}
	if work.Project, err = r.upload.Pack(ctx); err != nil {
		return shard.Merged{}, nil, err
	}
	begin()
	outcome := cluster.Run(ctx, work)
	// What came back before an interruption is sealed, as on one machine.
	ctx = context.WithoutCancel(ctx)
	decide := func(c *corpus.Corpus) (*shard.Merge, error) { return r.decide(ctx, c, outcome) }
	merged, err := shard.Conclude(ctx, corpus.Open(r.batch.Dir), work.Note, decide)
	if err != nil && len(outcome.Problems) > 0 {
		others = outcome.Problems[1:]
	}
	return merged, others, err
}

// decide merges the shards that came back, and checks that they are the ones that were ordered.
func (r *Remote) decide(ctx context.Context, c *corpus.Corpus, outcome Outcome) (*shard.Merge, error) {
	req := shard.Request{Lock: r.lock, Problems: slices.Clone(outcome.Problems)}
	ids := slices.DeleteFunc(slices.Clone(outcome.Runs), func(id string) bool { return id == "" })
	for i, why := range req.Problems {
		// Other pods could run, so the project is not at fault.
		if v := why.Code.Verdict(); len(ids) > 0 && (v == schema.ConfigError || v == schema.OracleDrift) {
			req.Problems[i].Code = schema.MergeMismatch
		}
	}
	x, err := c.Index()
	if err == nil {
		err = req.Gather(ctx, c, x, ids)
	}
	if err != nil {
		return nil, err
	}
	plan, err := r.batch.Digest()
	if err != nil {
		return nil, err
	}
	for _, b := range req.Shards {
		if !isPartOf(r.batch, plan, b) {
			why := schema.MergeMismatch.Reason("%s is not part of the run that was planned here", b.ID)
			req.Problems = append(req.Problems, why.Try("build the image with this version of thesis"))
		}
		if err := r.pinner.check(b.Run.System); err != nil {
			why := schema.ReasonOf(err, schema.KubernetesOtherSystem)
			why.Message = b.ID + ": " + why.Message
			req.Problems = append(req.Problems, why)
		}
	}
	return shard.Decide(req)
}

func isPartOf(batch shard.Batch, plan schema.Digest, b *corpus.Bundle) bool {
	// A search may have had to leave out kinds, which its verdict lists.
	whole := cmp.Or(b.Verdict.Whole, &schema.Whole{})
	samePlan := whole.Plan == plan || batch.Searching && !slices.Equal(whole.Kinds, batch.Kinds)
	return samePlan && b.Run.Seed == batch.Seed && b.Run.Profile == batch.Test.Profile.Name &&
		b.Run.Shard != nil && b.Run.Shard.Worlds == len(batch.Worlds)
}
