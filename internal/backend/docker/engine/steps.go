package engine

import (
	"errors"
	"fmt"
	"strings"

	control "github.com/moby/buildkit/api/services/control"
)

// steps turns BuildKit's account of a build into lines.
type steps struct {
	log   *buildLog
	named map[string]bool
	// failed holds the steps that have. Not every one ends the build.
	failed []*control.Vertex
	pulls  downloads
}

func newSteps(log *buildLog) *steps {
	pulls := downloads{say: log.say, got: map[string]int64{}, sizes: map[string]int64{}}
	return &steps{log: log, named: map[string]bool{}, pulls: pulls}
}

func (s *steps) note(news *control.StatusResponse) {
	for _, step := range news.Vertexes {
		if step.Started != nil && !s.named[step.Digest] && !strings.HasPrefix(step.Name, "[internal]") {
			s.named[step.Digest] = true
			s.log.say(step.Name)
		}
		if step.Error != "" {
			s.failed = append(s.failed, step)
		}
	}
	for _, transfer := range news.Statuses {
		if transfer.Total > 0 && strings.HasPrefix(transfer.ID, "sha256:") {
			s.pulls.advance(transfer.ID, transfer.Current, transfer.Total)
		}
	}
	for _, warning := range news.Warnings {
		if words, ok := strings.CutPrefix(string(warning.Short), wrongBaseWarning); ok {
			s.log.wrongBase = s.log.shown(words)
		}
	}
	for _, output := range news.Logs {
		s.log.write(output.Vertex, output.Msg)
	}
	for _, step := range news.Vertexes {
		if step.Completed != nil {
			s.log.endLine(step.Digest)
		}
	}
}

// blame finds the step that a build's error speaks of. Those that were cancelled for it have shorter errors.
func (s *steps) blame(message string) error {
	var blamed *control.Vertex
	for _, step := range s.failed {
		if strings.Contains(message, step.Error) && len(step.Error) > len(blamed.GetError()) {
			blamed = step
		}
	}
	s.log.failed = blamed.GetDigest()
	// Docker 20.10 does not say which image it failed to find.
	if _, image, ok := strings.Cut(blamed.GetName(), "load metadata for "); ok && !strings.Contains(message, image) {
		return fmt.Errorf("%s: %s", image, message)
	}
	return errors.New(message)
}
