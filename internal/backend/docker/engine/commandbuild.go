package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/containerd/platforms"
	"github.com/docker/docker/api/types/network"

	saved "github.com/thesis/thesis/internal/image/archive"
	imageplatform "github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/system/dockerfile"
	"github.com/thesis/thesis/pkg/schema"
)

// ownVariable matches the variables that would change what a Command itself does.
var ownVariable = regexp.MustCompile(`^(PATH|HOME|USER|TMPDIR|SSH_AUTH_SOCK|REGISTRY_AUTH_FILE|DOCKER_CONFIG|` +
	`CONTAINER_(HOST|CONNECTION)|STORAGE_(DRIVER|OPTS)|SOURCE_DATE_EPOCH|GO(DEBUG|GC|MAXPROCS|MEMLIMIT)|` +
	`(LD|XDG|BUILDAH|PODMAN|_?CONTAINERS|SSL_CERT|DBUS)_.*|.*\*)$`)

// Build implements Builder. The image has only its ID.
func (c Command) Build(ctx context.Context, b system.Build, platform string, say func(string)) (Image, error) {
	id, err := c.build(ctx, b, platform, say)
	return Image{ID: id}, blame(ctx, err, schema.ImageBuildFailed)
}

func (c Command) build(ctx context.Context, b system.Build, platform string, say func(string)) (id string, err error) {
	if err := c.Check(b); err != nil {
		return "", err
	}
	j, err := openJob(b, platform, say)
	if err != nil {
		return "", schema.ConfigInvalid.Reason("%v", err)
	}
	defer j.log.close()
	if err := c.provideBases(ctx, j); err != nil {
		why := schema.ReasonOf(err, schema.ImageUnavailable)
		why.Message = j.log.hide(why.Message)
		return "", cmp.Or(context.Cause(ctx), error(why))
	}
	if err := j.inlineContexts(ctx, c, true); err != nil {
		return "", err
	}
	dir, err := saved.ScratchFolder()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	with := call{args: j.flags(), silence: commandSilence}
	if err := with.addLogins(ctx, j.outsideImages(), dir, j.log.say); err != nil {
		return "", err
	}
	with.addValues(j)
	if err := with.addFiles(j, dir); err != nil {
		return "", err
	}
	files, idFile := j.Context, filepath.Join(dir, "id")
	if !j.Remote() && j.mountsFiles() {
		// A mount of the folder itself would show what is to be ignored, and might write to it.
		files = filepath.Join(dir, mainContext)
		if err := j.folders[mainContext].copyTo(ctx, files); err != nil {
			return "", fmt.Errorf("copying the build context: %w", err)
		}
	}
	with.args = append(with.args, "--iidfile="+idFile, "--", files)
	with.stderr = &writerFunc{func(output []byte) { j.log.write("", output) }}
	err = c.run(ctx, with)
	made, _ := os.ReadFile(idFile) // outcome tells of a build that made nothing.
	return withAlgorithm(strings.TrimSpace(string(made))), j.outcome(ctx, string(made), err)
}

// Check refuses a build that the command would not make as it is written.
func (c Command) Check(b system.Build) error {
	var ids []string
	for _, secret := range b.Secrets {
		ids = append(ids, secret.ID)
	}
	for _, agent := range b.SSH {
		ids = append(ids, agent.ID)
	}
	if i := slices.IndexFunc(ids, func(id string) bool { return strings.ContainsAny(id, `,="`) }); i >= 0 {
		return schema.ConfigInvalid.Reason("%s cannot take %q as an id in build.secrets or build.ssh", c.Name, ids[i]).
			Try("rename it, with no comma, equals sign or quote")
	}
	return nil
}

// provideBases pulls what the image is made from, where the command's own rules for that differ from Docker's.
func (c Command) provideBases(ctx context.Context, j *job) error {
	if j.Pull {
		if err := j.pullBases(ctx, c); err != nil {
			return err
		}
	}
	asked, err := platforms.Parse(cmp.Or(j.platform, OwnPlatform))
	if err != nil {
		return err
	}
	for _, base := range j.bases(asked) {
		named, _ := j.contextOf(base)
		name := cmp.Or(strings.TrimPrefix(named.Source, system.ImageContext), base.Name)
		found, held, err := c.Find(ctx, name)
		if err == nil && (!held || j.platform != "" && !imageplatform.Serves(found.Platform, j.platform)) {
			if err = c.pull(ctx, name, j.platform, j.log.say); err == nil || held {
				found, _, err = c.Find(ctx, name)
			}
		}
		if err != nil {
			return blame(ctx, err, schema.ImageUnavailable)
		} else if j.platform != "" && !imageplatform.Serves(found.Platform, j.platform) {
			return wrongBase("it is built from %s, which is for %s, not for %s", name, found.Platform, j.platform)
		}
	}
	return nil
}

// flags are the settings that need neither a file nor a variable.
func (j *job) flags() []string {
	// Only Docker's format keeps HEALTHCHECK and SHELL.
	args := []string{"build", "--format=docker", "--layers", "--force-rm", "--tag=localhost/" + j.tag}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				args = append(args, "--"+flag+"="+value)
			}
		}
	}
	if j.Pull && j.text == nil {
		add("pull", "always")
	} else {
		add("pull", "missing")
	}
	if j.shunsCache() {
		add("no-cache", "true")
	}
	if j.Network != network.NetworkDefault {
		add("network", j.Network)
	}
	if j.ShmSize > 0 {
		add("shm-size", fmt.Sprint(j.ShmSize))
	}
	add("platform", j.platform)
	add("target", j.Target)
	add("add-host", j.ExtraHosts...)
	add("ulimit", ulimitTexts(j.Ulimits)...)
	for _, name := range slices.Sorted(maps.Keys(j.Labels)) {
		add("label", name+"="+j.Labels[name])
	}
	for _, named := range j.Contexts {
		add("build-context", named.Name+"="+named.Source)
	}
	return args
}

// addValues gives arguments and secrets through the environment, which other users cannot read.
func (c *call) addValues(j *job) {
	for _, name := range slices.Sorted(maps.Keys(j.Args)) {
		entry := name + "=" + j.Args[name]
		if ownVariable.MatchString(name) && !slices.Contains(os.Environ(), entry) {
			c.args = append(c.args, "--build-arg="+entry)
		} else {
			c.args, c.env = append(c.args, "--build-arg="+name), append(c.env, entry)
		}
	}
	for i, secret := range j.Secrets {
		if secret.File == "" {
			variable := fmt.Sprint("THESIS_SECRET_", i)
			c.args = append(c.args, "--secret=id="+secret.ID+",env="+variable)
			c.env = append(c.env, variable+"="+secret.Value)
		}
	}
}

// addFiles puts into dir what the command must read from files. A secret's file is linked, never copied, and the
// link's name has none of the commas that its own may.
func (c *call) addFiles(j *job, dir string) (err error) {
	write := func(flag string, content []byte) {
		path := filepath.Join(dir, flag)
		c.args, err = append(c.args, "--"+flag+"="+path), cmp.Or(err, os.WriteFile(path, content, 0o600))
	}
	link := func(start, target string) {
		path := filepath.Join(dir, fmt.Sprint(len(c.args)))
		target, unknown := filepath.Abs(target)
		c.args, err = append(c.args, start+path), cmp.Or(err, unknown, os.Symlink(target, path))
	}
	if j.text != nil {
		write("file", j.text)
	} else {
		c.args = append(c.args, "--file="+j.Dockerfile)
	}
	if f := j.folders[mainContext]; f != nil {
		// As on Podman's engine, its own ignore file applies too. Most contexts have none.
		own, _ := dockerfile.Read(filepath.Join(f.dir, podmanIgnoreName))
		last := len(f.ignored) - 1
		write("ignorefile", []byte(strings.Join(slices.Insert(slices.Clone(f.ignored), last, string(own)), "\n")))
	}
	for _, secret := range j.Secrets {
		if secret.File != "" {
			link("--secret=id="+secret.ID+",src=", secret.File)
		}
	}
	for _, agent := range j.SSH {
		link("--ssh="+agent.ID+"=", agent.Path)
	}
	return err
}
