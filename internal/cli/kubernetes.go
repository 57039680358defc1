package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/project/compose"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/shard"
	"github.com/thesis/thesis/internal/shard/kube"
	"github.com/thesis/thesis/internal/shard/kube/pod"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

const defaultPending = 15 * time.Second

// clusterFlags are --on kubernetes and those that go with it.
type clusterFlags struct {
	on, image, podSpec string
	shards             int
	pending            time.Duration
	access             kube.Access
	// args are the command's own flags, as each shard is to have them.
	args []string
}

// shardsOwn are the flags that say what to test, and so are passed on to the pods.
var shardsOwn = []string{"profile", "worlds", "parallel", "unlocked", "fault", "strategy", "keep-going"}

// addClusterTo is for the commands that have --shard.
func (f *worldFlags) addClusterTo(cmd *cobra.Command) {
	c, flags := &f.cluster, pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringVar(&c.on, "on", "", "run the worlds on `kubernetes`; needs --image and --shards")
	flags.StringVar(&c.image, "image", "", "the `image` that holds thesis and the system's programs")
	flags.Var(bounded[int]{&c.shards, 1, shard.MaxShards}, "shards", "how many pods share the worlds")
	flags.StringVar(&c.access.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: as kubectl)")
	flags.StringVar(&c.access.Context, "context", "", "the `name` of the kubeconfig's context (default: its current one)")
	flags.StringVar(&c.access.Namespace, "namespace", "", "the `name` of the namespace (default: the context's)")
	flags.StringVar(&c.podSpec, "pod-spec", "", "a YAML `file` with settings for each pod, such as nodeSelector")
	flags.Var(duration{&c.pending}, "pending", fmt.Sprintf("how long to wait while no pod can be scheduled (default %s)", defaultPending))
	cmd.Flags().AddFlagSet(flags)
	work := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var given []string
		flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				given = append(given, flag.Name)
			}
		})
		if len(given) > 0 {
			if err := f.checkCluster(given); err != nil {
				return err
			}
			c.args = passedOn(cmd, f.seed)
		}
		return work(cmd, args)
	}
}

func (f *worldFlags) checkCluster(given []string) error {
	wrong := func(format string, args ...any) error {
		return schema.ConfigInvalid.Reason(format, args...).Try("--on kubernetes --image IMAGE --shards N")
	}
	switch c := f.cluster; {
	case !slices.Contains(given, "on"):
		return wrong("--%s needs --on kubernetes", given[0])
	case c.on != "kubernetes":
		return wrong("--on: worlds cannot run on %q", c.on)
	case c.image == "" || c.shards == 0:
		return wrong("--on kubernetes needs --image and --shards")
	case strings.ContainsFunc(c.image, func(r rune) bool { return r <= ' ' }):
		return wrong("--image: %q is not the name of an image", c.image)
	case f.shard.Count > 0:
		return wrong("--on kubernetes runs every shard, so it cannot take --shard")
	case cmp.Or(f.Backend, system.Embedded) != system.Embedded:
		return wrong("in a pod, worlds run on the embedded backend, not on %q", f.Backend)
	}
	return nil
}

func passedOn(cmd *cobra.Command, seed int64) []string {
	args := []string{cmd.Name(), fmt.Sprint("--seed=", seed), "--backend=" + system.Embedded}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, repeatable := flag.Value.(pflag.SliceValue); repeatable {
			values = list.GetSlice()
		}
		for _, value := range values {
			if slices.Contains(shardsOwn, flag.Name) {
				args = append(args, "--"+flag.Name+"="+value)
			}
		}
	})
	return args
}

// prepare is run.Prepare, but leaves to the pods of a cluster what only they can check.
func (f *worldFlags) prepare(ctx context.Context) (*run.Test, error) {
	if f.Elsewhere = f.cluster.on != ""; f.Elsewhere {
		return run.Configure(ctx, f.Request)
	}
	return run.Prepare(ctx, f.Request)
}

// errand is a run or a search that is sent to a cluster.
type errand struct {
	worldFlags
	test   *run.Test
	worlds []schema.World
	// kinds are those of every fault that it may inject.
	kinds      []string
	stopAtFail bool
}

func (a *app) onKubernetes(ctx context.Context, e errand) error {
	work, spec, err := e.describe(ctx)
	if err != nil {
		return err
	}
	parcel, err := pod.Survey(e.test.Project.Dir)
	if err != nil {
		return err
	}
	approved, err := approvedLock(e.test.Project, e.Unlocked)
	if err != nil {
		return err
	}
	if e.dryRun {
		work.Job = spec.Job()
		return a.printJob(e, work, parcel)
	}
	cluster, err := kube.Connect(e.cluster.access)
	if err != nil {
		return err
	}
	if work.Project, err = parcel.Pack(ctx); err != nil {
		return err
	}
	spec.Namespace = cluster.Namespace
	work.Job, work.Corpus, work.Note = spec.Job(), corpus.Open(e.test.Project.Dir), a.progress().Note
	work.Note(e.headline())
	outcome := cluster.Run(ctx, work)
	// What came back before an interruption is sealed, as on one machine.
	ctx = context.WithoutCancel(ctx)
	return a.reading(ctx, func(c *corpus.Corpus) error {
		plan, err := e.decide(ctx, c, outcome, approved)
		if err != nil {
			for _, why := range outcome.Problems[min(1, len(outcome.Problems)):] {
				printReason(a.log, "", why)
			}
			return err
		}
		return a.sealMerge(ctx, c, plan)
	})
}

func (e errand) headline() string {
	return fmt.Sprintf("%s, in %s", headline(e.test, e.worldFlags, len(e.worlds)), plural(e.cluster.shards, "pod"))
}

// describe says what the pods are to do, and what they are to be.
func (e errand) describe(ctx context.Context) (work kube.Work, spec kube.Spec, err error) {
	p, c := e.test.Project, e.cluster
	budget := cmp.Or(e.budget, e.test.Profile.Budget.D())
	work = kube.Work{Budget: budget, Pending: cmp.Or(c.pending, defaultPending), StopAtFail: e.stopAtFail, Order: pod.Order{Args: c.args, Request: e.Request}}
	spec = kube.Spec{Namespace: c.access.Namespace, Image: c.image, Shards: c.shards, Parallel: e.parallel, Budget: budget, Kinds: e.kinds}
	work.Order.Request.Dir = p.Dir
	for _, file := range p.Compose {
		if !filepath.IsLocal(file) {
			return work, spec, p.At("compose").Errorf("%s is outside the project's folder, which is all that a pod is sent", file).Try("move thesis.yaml up to a folder that holds it")
		}
	}
	if c.podSpec != "" {
		if spec.Base, err = kube.ReadPodSpec(c.podSpec); err != nil {
			return work, spec, err
		}
	}
	if work.Order.Env, err = e.variables(ctx); err != nil {
		return work, spec, err
	}
	for _, container := range spec.Base.Containers {
		for _, v := range container.Env {
			if _, used := work.Order.Env[v.Name]; used {
				return work, spec, schema.ConfigInvalid.Reason("--pod-spec %s sets %s, which the project takes from where thesis is started", c.podSpec, v.Name).Try("export it here instead")
			}
		}
	}
	work.Order.System, err = pod.SettingsOf(e.test.System, p.Dir)
	return work, spec, err
}

// variables returns those that the project uses. A pod keeps its image's PATH.
func (e errand) variables(ctx context.Context) (map[string]*[]byte, error) {
	names, err := compose.Inherited(ctx, e.test.Project.ComposeOptions(e.test.Profile))
	secrets, values := client.SecretNames(e.test.Profile.Client.Stored), map[string]*[]byte{}
	for _, name := range append(names, secrets...) {
		value, set := os.LookupEnv(name)
		if values[name] = nil; set {
			values[name] = new(append([]byte{}, value...))
		} else if slices.Contains(secrets, name) {
			return nil, e.test.Project.At("client").Errorf("the client needs the variable %s, which is not set", name).Try("export it")
		}
	}
	delete(values, "PATH")
	return values, err
}

// decide merges the shards that came back, and checks that they are the ones that were ordered.
func (e errand) decide(ctx context.Context, c *corpus.Corpus, outcome kube.Outcome, approved *schema.Lock) (*shard.Plan, error) {
	req := shard.Request{Lock: approved, Problems: slices.Clone(outcome.Problems)}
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
	plan, err := planDigest(e.worlds)
	if err != nil {
		return nil, err
	}
	for _, b := range req.Shards {
		// A search may have had to leave out kinds, which its verdict lists.
		whole := cmp.Or(b.Verdict.Whole, &schema.Whole{})
		samePlan := whole.Plan == plan || e.Searching && !slices.Equal(whole.Kinds, e.kinds)
		if !samePlan || b.Run.Seed != e.seed || b.Run.Profile != e.test.Profile.Name || b.Run.Shard == nil || b.Run.Shard.Worlds != len(e.worlds) {
			req.Problems = append(req.Problems, schema.MergeMismatch.Reason("%s is not part of the run that was planned here", b.ID).Try("build the image with this version of thesis"))
		}
	}
	return shard.Decide(req)
}

// printJob keeps standard output to the manifest, so that other tools can read it.
func (a *app) printJob(e errand, work kube.Work, parcel *pod.Upload) error {
	manifest, err := kube.Manifest(work.Job)
	if err != nil {
		return err
	}
	variables := []string{}
	for name, value := range work.Order.Env {
		if value != nil {
			variables = append(variables, name)
		}
	}
	slices.Sort(variables)
	fmt.Fprintf(a.log, "%s\neach pod would be sent %s (%s), and these variables: %s\n%s\n", e.headline(),
		plural(parcel.Files, "file"), corpus.Size(parcel.Size), cmp.Or(strings.Join(variables, ", "), "none"), nothingProven)
	doc := map[string]any{
		"schema": "thesis.kubernetes-plan/1", "profile": e.test.Profile.Name, "seed": e.seed, "planned": len(e.worlds),
		"manifests": []any{work.Job}, "command": work.Order.Args, "variables": variables, "files": parcel.Files, "size": parcel.Size,
	}
	return a.print(doc, func(w io.Writer) { fmt.Fprintf(w, "%s", manifest) })
}
