package engine

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/build"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// buildSilence is how many timeouts a step of a build may go without a word.
const buildSilence = 60

// buildKitOnly matches what the classic builder does not understand.
var buildKitOnly = regexp.MustCompile(`(?im)^\s*(` +
	`RUN[\s\\]+--|` +
	`(COPY|ADD)([\s\\]+--\S+)*[\s\\]+--(chmod|link|parents|exclude|checksum|keep-git-dir|unpack)|` +
	`(RUN|COPY|ADD)\s.*\s<<-?["']?[a-z_]|(RUN|COPY|ADD)\s+<<|` +
	`(ARG\s+|FROM\s.*\$\{?)(BUILD|TARGET)(PLATFORM|OS|ARCH|VARIANT)\b)`)

// Build builds an image, and reports the build's output to say.
func (e *Engine) Build(ctx context.Context, b system.Build, platform string, say func(string)) (Image, error) {
	source, err := openContext(b)
	if err != nil {
		return Image{}, schema.ConfigInvalid.Reason("%v", err)
	}
	options := e.buildOptions(b, platform)
	options.Dockerfile = source.dockerfileName
	needsBuildKit := buildKitOnly.Match(source.dockerfile)
	if needsBuildKit {
		options.Version = build.BuilderBuildKit
	}
	id, err := e.runBuild(ctx, source, options, say)
	if err != nil && ctx.Err() == nil && strings.Contains(err.Error(), source.dockerfileName) {
		err = errors.New(strings.ReplaceAll(err.Error(), source.dockerfileName, cmp.Or(b.Dockerfile, "dockerfile_inline")))
	}
	if err != nil && needsBuildKit && ctx.Err() == nil && !Lost(err) {
		return Image{}, schema.ImageBuildFailed.Reason("%v", err).Try(
			"this Dockerfile needs BuildKit; run `%s`, then give the service `image: NAME` and `build: !reset null` in an override file",
			buildxCommand(b, platform))
	} else if err != nil {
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

func (e *Engine) buildOptions(b system.Build, platform string) build.ImageBuildOptions {
	args := map[string]*string{}
	for name, value := range b.Args {
		args[name] = &value
	}
	// The tag keeps the build's cache from being pruned as dangling, and is no name of the user's.
	tag := "thesis-build:" + schema.Sum(fmt.Append(nil, b, platform)).Short()
	return build.ImageBuildOptions{
		Version: build.BuilderV1, Tags: []string{tag}, Remove: true, ForceRemove: true,
		BuildArgs: e.config.ParseProxyConfig(e.Host, args), AuthConfigs: e.allCredentials(),
		Target: b.Target, Platform: platform, NetworkMode: b.Network, ExtraHosts: b.ExtraHosts, NoCache: b.NoCache, PullParent: b.Pull,
	}
}

func (e *Engine) runBuild(ctx context.Context, source *buildContext, options build.ImageBuildOptions, say func(string)) (id string, err error) {
	var unreadable error
	files := pipe(func(w *tar.Writer) error { unreadable = source.pack(w); return unreadable })
	err = e.follow(ctx, "building "+source.dir, buildSilence*e.timeout, func(ctx context.Context) (io.ReadCloser, error) {
		reply, err := e.api.ImageBuild(ctx, files, options)
		return reply.Body, err
	}, func(m message) {
		var made struct{ ID string }
		if json.Unmarshal(m.Aux, &made) == nil && made.ID != "" {
			id = made.ID
		}
		for line := range strings.Lines(m.Stream) {
			if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "--->") {
				say(line)
			}
		}
	})
	_ = files.Close()
	if _, ok := errors.AsType[*os.PathError](unreadable); ok {
		return "", schema.ImageBuildFailed.Reason("reading the build context: %v", unreadable).Try("make it readable, or list it in .dockerignore")
	} else if err == nil && id == "" {
		return "", fmt.Errorf("building %s made no image", source.dir)
	}
	return id, err
}

// buildxCommand names the arguments but not their values, which may be secret.
func buildxCommand(b system.Build, platform string) string {
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	command := bytes.NewBufferString("docker buildx build --load --tag NAME")
	for _, flag := range [][2]string{{"file", b.Dockerfile}, {"target", b.Target}, {"platform", platform}} {
		if flag[1] != "" {
			fmt.Fprintf(command, " --%s %s", flag[0], quote(flag[1]))
		}
	}
	if b.Dockerfile == "" {
		command.WriteString(" --file -")
	}
	for _, name := range slices.Sorted(maps.Keys(b.Args)) {
		fmt.Fprintf(command, " --build-arg %s", quote(name))
	}
	return command.String() + " " + quote(b.Context)
}
