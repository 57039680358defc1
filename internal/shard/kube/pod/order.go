// Package pod is thesis inside a pod, and what it and its client must agree on.
//
// The container runs Serve. The client runs the other functions in it, by exec,
// and they meet Serve in files. So a broken connection loses nothing: each of
// them may be called again.
package pod

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/backend/embedded"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// The folders that the pod must have, and the places in them. Control is in
// memory, since an order holds secrets.
const (
	WorkDir    = "/thesis/work"
	ControlDir = "/thesis/control"

	orderFile, stopFile, answerFile, releaseFile = "order", "stop", "answer", "release"
	wantsFile, pinsFile, progressFile            = "wants", "pins", "progress"
)

// OrderSchema names the version of all that this package and its client exchange.
const OrderSchema = "thesis.order/1"

// Order is a shard's work. It is sent as one line of JSON, followed by the project.
type Order struct {
	Schema string `json:"schema"`
	// Args are the command line of the shard.
	Args []string `json:"args"`
	// Env has the value of each variable that the project uses, or nil if it is not set.
	Env map[string]*[]byte `json:"env"`
	// Request is the client's, and System what it made of it in the folder Request.Dir.
	Request run.Request `json:"request"`
	System  Settings    `json:"system"`
	// Pins says that the client will answer the pod's Wants, as those before images did not.
	Pins bool `json:"pins,omitempty"`
	// Size is that of the project, as Pack made it.
	Size int64 `json:"size"`
	// Dir is where the pod unpacked it.
	Dir string `json:"dir,omitempty"`
}

// Answer is how a shard ended. It is sent as one line of JSON, followed by the
// exported run if there is one.
type Answer struct {
	Run string `json:"run,omitempty"`
	// Reasons say why there is none.
	Reasons []schema.Reason `json:"reasons,omitempty"`
	// Dir is the project's folder.
	Dir string `json:"dir,omitempty"`
}

// Settings has a digest of each service and volume, and of each file of the project that they are given.
// A variable or a file that failed to reach a pod would change one, and the pod would test another system.
type Settings map[string]schema.Digest

// SettingsOf digests a system as if its project were in the folder dir.
func SettingsOf(sys system.System, dir string) (Settings, error) {
	parts, settings := map[string]any{}, Settings{}
	for _, svc := range sys.Essence().Services {
		parts["service "+svc.Name] = svc
	}
	for _, volume := range sys.Essence().Volumes {
		parts["volume "+volume.Name] = volume
	}
	for name, part := range parts {
		data, err := json.Marshal(part)
		if err != nil {
			return nil, err
		}
		settings[name] = schema.Sum(bytes.ReplaceAll(data, inJSON(sys.Dir), inJSON(dir)))
	}
	files, err := embedded.Inputs(sys)
	for path, digest := range files {
		// In a worktree .git is a file, and is not sent either.
		name, err := filepath.Rel(sys.Dir, path)
		if err == nil && filepath.IsLocal(name) && filepath.Base(name) != ".git" {
			settings["file "+filepath.ToSlash(name)] = digest
		}
	}
	return settings, err
}

func inJSON(text string) []byte {
	quoted, _ := json.Marshal(text) // A string always has an encoding.
	return quoted[1 : len(quoted)-1]
}

func (s Settings) match(want Settings) error {
	var differing []string
	for _, name := range slices.Concat(slices.Collect(maps.Keys(s)), slices.Collect(maps.Keys(want))) {
		if s[name] != want[name] {
			differing = append(differing, name)
		}
	}
	if len(differing) == 0 {
		return nil
	}
	const most = 10
	slices.Sort(differing)
	if differing = slices.Compact(differing); len(differing) > most {
		differing = append(differing[:most], fmt.Sprintf("and %d more", len(differing)-most))
	}
	return schema.ConfigInvalid.Reason("the Compose files mean another system in the pod than here, for %s",
		strings.Join(differing, ", ")).
		Try("keep what they name inside the project's folder and out of %s; "+
			"do not use ${PATH}; build the image with this version of thesis", IgnoreFile)
}

// Line encodes an order or an answer.
func Line(v any) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, fmt.Errorf("encoding a message: %w", err)
	}
	return append(data, '\n'), nil
}
