package engine

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/docker/api/types/network"

	"github.com/thesis/thesis/internal/system/dockerfile"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// packedDockerfile is where the archive has the Dockerfile, wherever the user does.
	packedDockerfile = ".thesis.Dockerfile"
	// podmanIgnoreName is what Podman reads in place of ignoreName, if it exists.
	podmanIgnoreName = ".containerignore"
)

// stepLine starts a step in the account of a plain build, and idLine tells only of a layer.
var (
	stepLine = regexp.MustCompile(`^(\[\d+/\d+\] )?(STEP|Step) \d+`)
	idLine   = regexp.MustCompile(`^\s*(-+> |[0-9a-f]{64}\s*$)`)
)

// buildPlainly builds on an engine that has no BuildKit: Podman, or Docker behind a proxy that hides it.
func (e *Engine) buildPlainly(ctx context.Context, j *job) (id string, err error) {
	if key := e.beyondPlainBuild(j); key != "" {
		return "", schema.ConfigInvalid.Reason("%s cannot be honoured: the engine at %s has no BuildKit", key, e.Host).
			Try("use Docker, or build the image yourself, and give the service that `image` and " +
				"`build: !reset null` in an override file")
	}
	files := pipe(func(w *tar.Writer) error { return j.pack(ctx, w) })
	defer files.Close()
	err = e.follow(ctx, j.what(), buildSilence*e.timeout, func(ctx context.Context) (io.ReadCloser, error) {
		return e.postBuild(ctx, j, files)
	}, func(m message) {
		var made struct{ ID string }
		if json.Unmarshal(m.Aux, &made) == nil && made.ID != "" {
			id = made.ID
		}
		for line := range strings.Lines(m.Stream) {
			if stepLine.MatchString(line) {
				j.log.endLine(j.log.failed)
				j.log.failed = line
				j.log.say(line)
			} else if !idLine.MatchString(line) {
				j.log.write(j.log.failed, []byte(line))
			}
		}
	})
	return id, err
}

// beyondPlainBuild names what the job asks for that the plain API would pass over.
func (e *Engine) beyondPlainBuild(j *job) string {
	switch {
	case j.Remote():
		return "a build context that is a URL"
	case len(j.SSH) > 0:
		return "build.ssh"
	case len(j.Secrets) > 0 && !e.podman():
		return "build.secrets"
	}
	return ""
}

var mountFlag = regexp.MustCompile(`--mount=\S*`)

// mountsFiles reports whether a step may mount a context or a stage, as a mount with no type does.
func (j *job) mountsFiles() bool {
	return slices.ContainsFunc(mountFlag.FindAllString(string(j.text), -1), func(flag string) bool {
		return !strings.Contains(flag, "type=") || strings.Contains(flag, "type=bind") || strings.Contains(flag, "from=")
	})
}

// shunsCache reports whether a builder other than BuildKit must do without its cache. It cannot refuse that for some
// stages only, and some versions reuse a step though the files that it mounts, or its here-document, have changed.
func (j *job) shunsCache() bool {
	return j.NoCache || len(j.NoCacheStages) > 0 || j.text == nil || j.mountsFiles() ||
		bytes.Contains(j.text, []byte("<<"))
}

// packedSecret is where the archive has a secret. Podman moves it out of the context before it builds.
func packedSecret(id string) string { return ".thesis.secret." + schema.Sum([]byte(id)).Short() }

func (j *job) pack(ctx context.Context, w *tar.Writer) error {
	if err := j.folders[mainContext].pack(ctx, w); err != nil {
		return err
	}
	// The context has been filtered already, so the ignore files need only keep COPY from seeing what is added here.
	own := []byte(strings.Join([]string{"", ".thesis.*", ignoreName, podmanIgnoreName}, "\n"))
	added := map[string][]byte{packedDockerfile: j.text, ignoreName: own}
	if users, err := dockerfile.Read(filepath.Join(j.Context, podmanIgnoreName)); err == nil {
		added[podmanIgnoreName] = append(users, own...)
	}
	for id, value := range j.secrets {
		added[packedSecret(id)] = value
	}
	for _, name := range slices.Sorted(maps.Keys(added)) {
		if err := addText(w, name, added[name]); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) postBuild(ctx context.Context, j *job, files io.Reader) (io.ReadCloser, error) {
	header := http.Header{
		"Content-Type":      {"application/x-tar"},
		"X-Registry-Config": {base64.URLEncoding.EncodeToString([]byte(asJSON(e.allCredentials())))},
	}
	path := "/v" + e.api.ClientVersion() + "/build?" + e.buildQuery(j).Encode()
	reply, _, err := e.post(ctx, path, header, io.NopCloser(files))
	if err != nil {
		return nil, err
	} else if reply.StatusCode == http.StatusOK {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	var refusal struct{ Message string }
	_ = json.NewDecoder(reply.Body).Decode(&refusal)
	return nil, errors.New(cmp.Or(refusal.Message, reply.Status))
}

func (e *Engine) buildQuery(j *job) url.Values {
	query := url.Values{
		"t": {j.tag}, "dockerfile": {packedDockerfile}, "forcerm": {"1"}, "target": {j.Target},
		"buildargs": {asJSON(e.buildArgs(j))}, "labels": {asJSON(j.Labels)}, "pull": {strconv.FormatBool(j.Pull)},
		"nocache": {strconv.FormatBool(j.shunsCache())},
	}
	if j.platform != "" {
		query.Set("platform", j.platform)
	}
	if j.ShmSize > 0 {
		query.Set("shmsize", strconv.FormatInt(j.ShmSize, 10))
	}
	if !e.podman() {
		query["extrahosts"] = j.ExtraHosts
		query.Set("ulimits", asJSON(j.Ulimits))
		query.Set("networkmode", j.Network)
		return query
	}
	// Podman spells these in its own way, and passes over Docker's.
	var secrets []string
	for id := range j.secrets {
		secrets = append(secrets, fmt.Sprintf("id=%s,src=%s", id, packedSecret(id)))
	}
	query.Set("secrets", asJSON(secrets))
	query.Set("extrahosts", asJSON(j.ExtraHosts))
	query.Set("ulimits", asJSON(ulimitTexts(j.Ulimits)))
	switch j.Network {
	case "", network.NetworkDefault:
	case network.NetworkHost:
		query.Set("nsoptions", `[{"Name":"user","Host":true},{"Name":"network","Host":true}]`)
	case network.NetworkNone:
		query.Set("networkmode", "NetworkDisabled")
		query.Set("nsoptions", `[{"Name":"user","Host":true},{"Name":"network"}]`)
	default:
		query.Set("nsoptions", `[{"Name":"user","Host":true},{"Name":"network","Path":`+asJSON(j.Network)+`}]`)
	}
	return query
}

// asJSON is for plain data, which always encodes.
func asJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
