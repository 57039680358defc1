package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/containerd/platforms"
	specs "github.com/opencontainers/image-spec/specs-go/v1"

	imageplatform "github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/system/dockerfile"
	"github.com/thesis/thesis/pkg/schema"
)

// wrongBaseWarning starts what a newer BuildKit says of a base that lacks the platform.
const wrongBaseWarning = "InvalidBaseImagePlatform: "

func wrongBase(format string, args ...any) error {
	return schema.ImageUnavailable.Reason(format, args...).
		Try("build on an image that has that platform, or remove `platform`; " +
			"a stage that only cross-compiles or holds data may say FROM --platform=$BUILDPLATFORM")
}

// bases lists, once each, the images whose files the job's image gets.
func (j *job) bases(platform specs.Platform) (found []dockerfile.Source) {
	listed := map[string]bool{}
	for _, base := range dockerfile.Bases(j.text, dockerfile.Job{
		Args: j.Args, Target: j.Target, Platform: platform, Builder: platforms.MustParse(OwnPlatform),
		Replaced: func(s dockerfile.Source) bool { _, found := j.contextOf(s); return found },
	}) {
		named, replaced := j.contextOf(base)
		if !listed[base.Name] && (!replaced || strings.HasPrefix(named.Source, system.ImageContext)) {
			listed[base.Name], found = true, append(found, base)
		}
	}
	return found
}

// checkBases refuses an image with files from one for another processor. BuildKit takes a base that has only one
// platform, whichever that is, and labels the result with the platform that was asked for.
func (e *Engine) checkBases(ctx context.Context, j *job, run func(context.Context, *job) (string, error)) error {
	asked, err := platforms.Parse(j.platform)
	if j.platform == "" {
		return nil
	} else if err != nil {
		return err
	} else if j.text == nil && j.log.wrongBase != "" {
		return wrongBase("%s", j.log.wrongBase)
	}
	for _, base := range j.bases(asked) {
		// A build that is asked for no platform keeps its base's label.
		bare := *j
		bare.text = fmt.Appendf(nil, "FROM --platform=%s %s\n", j.platform, base.Name)
		bare.platform, bare.Target, bare.log = "", "", newBuildLog(j, func(string) {})
		bare.tag = BuildTag(system.Build{Inline: string(bare.text), Contexts: j.Contexts}, "")
		id, err := run(ctx, &bare)
		if err = bare.outcome(ctx, id, err); err != nil {
			return err
		}
		about, err := e.findImage(ctx, id)
		if err != nil {
			return err
		} else if !imageplatform.Serves(about.Os+"/"+about.Architecture, j.platform) {
			return wrongBase("it is built from %s, which is for %s, not for %s",
				j.log.hide(base.Name), platformOf(about), j.platform)
		}
	}
	return nil
}
