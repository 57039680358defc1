package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/buildkit/session/secrets/secretsprovider"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/system/dockerfile"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// buildSilence is how many timeouts a step of a build may go without a word.
	buildSilence = 60
)

// BuildTag is the name of a build's image. It keeps the build's cache from being
// pruned as dangling, and is no name of the user's.
func BuildTag(b system.Build, platform string) string {
	return "thesis-build:" + schema.Sum([]byte(asJSON([]any{b, platform}))).Short()
}

// Build implements Builder.
func (e *Engine) Build(ctx context.Context, b system.Build, platform string, say func(string)) (Image, error) {
	id, err := e.build(ctx, b, platform, say)
	if err != nil {
		return Image{}, blame(ctx, err, schema.ImageBuildFailed)
	}
	about, err := e.inspectImage(ctx, id)
	if err != nil {
		return Image{}, err
	}
	files, err := e.digestFiles(ctx, about)
	if err != nil {
		return Image{}, err
	}
	return identify(about, []string{files.String()})
}

// build uses BuildKit if the engine has it, and otherwise the plain API.
func (e *Engine) build(ctx context.Context, b system.Build, platform string, say func(string)) (id string, err error) {
	j, err := openJob(b, platform, say)
	if err != nil {
		return "", schema.ConfigInvalid.Reason("%v", err)
	}
	defer j.log.close()
	kit, err := e.dialBuildKit(ctx)
	if err != nil {
		return "", err
	}
	run := e.buildPlainly
	if kit != nil {
		defer kit.close()
		run = kit.build
	}
	inlineAll := kit == nil || kit.old()
	// The engine must not try to pull an image that only it has.
	onOwnImage := slices.ContainsFunc(j.Contexts,
		func(c system.NamedContext) bool { return inlineAll || c.Service != "" })
	if j.Pull && onOwnImage {
		if j.Pull, err = false, j.pullBases(ctx, e); err != nil {
			return "", err
		}
	}
	if err := j.inlineContexts(ctx, e, inlineAll); err != nil {
		return "", err
	}
	id, err = run(ctx, j)
	if err = j.outcome(ctx, id, err); err != nil {
		return "", err
	}
	return id, e.checkBases(ctx, j, run)
}

// job is a build, with what it needs of this machine.
type job struct {
	system.Build
	platform, tag string
	// text is the Dockerfile, or nil if that is in a remote context.
	text []byte
	// folders holds the contexts that are on this machine, by mainContext or folderName.
	folders map[string]*folder
	secrets map[string][]byte
	log     *buildLog
}

func openJob(b system.Build, platform string, say func(string)) (j *job, err error) {
	j = &job{
		Build: b, platform: platform, tag: BuildTag(b, platform),
		folders: map[string]*folder{}, secrets: map[string][]byte{},
	}
	var ignoreFiles []string
	if b.Dockerfile == "" {
		j.text = []byte(b.Inline)
	} else if filepath.IsAbs(b.Dockerfile) {
		if j.text, err = dockerfile.Read(b.Dockerfile); err != nil {
			return nil, fmt.Errorf("reading the Dockerfile: %w", err)
		}
		ignoreFiles = []string{b.Dockerfile + ignoreName}
	}
	if (j.text != nil || !b.Remote()) && strings.TrimSpace(string(j.text)) == "" {
		return nil, fmt.Errorf("%s is empty", j.dockerfileName())
	}
	if !b.Remote() {
		if j.folders[mainContext], err = openFolder(b.Context, ignoreFiles...); err != nil {
			return nil, err
		}
	}
	for _, named := range b.Contexts {
		if filepath.IsAbs(named.Source) {
			if j.folders[folderName(named)], err = openFolder(named.Source); err != nil {
				return nil, err
			}
		}
	}
	for _, secret := range b.Secrets {
		if j.secrets[secret.ID], err = readSecret(secret); err != nil {
			return nil, fmt.Errorf("reading the secret %s: %w", secret.Name, err)
		}
	}
	j.log = newBuildLog(j, say)
	return j, nil
}

// mainContext is what BuildKit calls the folder of a build's own context.
const mainContext = "context"

// folderName differs from the names that BuildKit has for other things, and is fit for a header.
func folderName(named system.NamedContext) string {
	return "context-" + schema.Sum([]byte(named.Name)).Short()
}

func readSecret(secret system.BuildSecret) (value []byte, err error) {
	if value = []byte(secret.Value); secret.File != "" {
		file, err := os.Open(secret.File)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if value, err = io.ReadAll(io.LimitReader(file, secretsprovider.MaxSecretSize+1)); err != nil {
			return nil, err
		}
	}
	if len(value) > secretsprovider.MaxSecretSize {
		return nil, fmt.Errorf("it is over %d KiB", secretsprovider.MaxSecretSize>>10)
	}
	return value, nil
}

func (j *job) dockerfileName() string {
	if j.Dockerfile == "" {
		return "dockerfile_inline"
	}
	return j.Dockerfile
}

func (j *job) what() string { return "building " + j.log.hide(j.Context) }

// outcome says why a build failed, if it did.
func (j *job) outcome(ctx context.Context, id string, err error) error {
	if _, explained := errors.AsType[schema.Reason](err); explained || ctx.Err() != nil {
		return err
	}
	for _, f := range j.folders {
		if unreadable := f.unreadable.Load(); unreadable != nil {
			return schema.ImageBuildFailed.Reason("reading the build context: %v", unreadable).
				Try("make it readable, or list it in .dockerignore")
		}
	}
	if err != nil {
		return errors.New(j.log.explain(err))
	} else if id == "" {
		return fmt.Errorf("%s made no image", j.what())
	}
	return nil
}

// buildArgs adds the proxies of Docker's settings, as the docker command does.
func (e *Engine) buildArgs(j *job) map[string]string {
	given := map[string]*string{}
	for name, value := range j.Args {
		given[name] = &value
	}
	args := map[string]string{}
	for name, value := range e.config.ParseProxyConfig(e.Host, given) {
		args[name] = *value
	}
	return args
}
