package compose

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text/suggest"
)

var (
	// fetched matches the contexts that an engine fetches, and overSSH those for which it needs an agent.
	fetched = regexp.MustCompile(`^((https?|git|ssh)://|git@|github\.com/)`)
	overSSH = regexp.MustCompile(`^(ssh://|git@)`)
)

// build reads a service's build, unless an archive replaces it. traceImages then fills in those that it takes from
// other services.
func (r *reader) build(config types.ServiceConfig) *system.Build {
	if savedImage(config) != "" {
		return nil
	}
	return r.readBuild(config)
}

func (r *reader) readBuild(config types.ServiceConfig) *system.Build {
	b := config.Build
	if b == nil {
		return nil
	}
	build := &system.Build{
		Context: b.Context, Dockerfile: b.Dockerfile, Inline: b.DockerfileInline, Args: b.Args.ToMapping(),
		Target: b.Target, Network: b.Network, ExtraHosts: b.ExtraHosts.AsList(":"), NoCache: b.NoCache, Pull: b.Pull,
		NoCacheStages: b.NoCacheFilter, ShmSize: int64(b.ShmSize), Labels: b.Labels,
		Ulimits: r.ulimits(config.Name, b.Ulimits, "build", "ulimits"), Platform: r.buildPlatform(config),
		Contexts: r.namedContexts(config), Secrets: r.buildSecrets(config), SSH: r.sshAgents(config),
		CacheFrom: cacheImages(b.CacheFrom), Dir: r.folderOf(r.service(config.Name)),
	}
	slices.Sort(build.ExtraHosts)
	build.Hidden = r.valuesIn(build)
	if b.Dockerfile != "" && !build.Remote() {
		build.Dockerfile = absolute(b.Context, b.Dockerfile)
	}
	at := r.service(config.Name, "build")
	switch {
	case b.Dockerfile != "" && b.DockerfileInline != "":
		r.fail(at, "keep one", "service %s has both dockerfile and dockerfile_inline", config.Name)
	case !r.checkContext(at, config.Name, b.Context):
	case filepath.IsAbs(build.Dockerfile) && !isFile(build.Dockerfile):
		r.failImage(config.Name, at, "correct the path",
			"service %s: %s does not exist", config.Name, r.vars.hide(r.name(build.Dockerfile)))
	}
	return build
}

// valuesIn maps the values of variables that a build's output could show to their names.
func (r *reader) valuesIn(build *system.Build) map[string]string {
	found, texts := map[string]string{}, []string{build.Context, build.Inline, build.Target}
	texts = slices.Concat(texts, build.ExtraHosts, slices.Collect(maps.Values(build.Labels)))
	for _, named := range build.Contexts {
		texts = append(texts, named.Source)
	}
	for _, name := range sortedKeys(build.Args) {
		value := build.Args[name]
		// An argument that is given no value takes the variable's.
		if texts = append(texts, value); value != "" && value == r.vars.values[name] {
			found[value] = name
		}
	}
	for value, name := range r.vars.used {
		if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, value) }) {
			found[value] = name
		}
	}
	return found
}

func (r *reader) checkContext(at spot, service, context string) (ok bool) {
	switch {
	case fetched.MatchString(context):
		return true
	case !filepath.IsAbs(context):
		scheme, _, _ := strings.Cut(context, ":")
		r.failImage(service, at, "name a folder, a Git repository or an archive's URL",
			"service %s: thesis cannot build from a context that starts with %s:", service, r.vars.hide(scheme))
	case !exists(context):
		r.failImage(service, at, "correct the path",
			"service %s: the build context %s does not exist", service, r.vars.hide(r.name(context)))
	case isFile(context):
		r.failImage(service, at, "name its folder",
			"service %s: the build context %s is a file", service, r.vars.hide(r.name(context)))
	default:
		return true
	}
	return false
}

// buildPlatform is the one platform that is built. Of several the engine builds its own, as for `docker compose up`.
func (r *reader) buildPlatform(config types.ServiceConfig) string {
	listed := config.Build.Platforms
	if config.Platform != "" && len(listed) > 0 && !slices.Contains(listed, config.Platform) {
		r.failImage(config.Name, r.service(config.Name, "build", "platforms"), "add it there",
			"service %s: build.platforms lacks the service's platform", config.Name)
	}
	if config.Platform == "" && len(listed) == 1 {
		return listed[0]
	}
	return config.Platform
}

// cacheImages keeps the caches that are in a registry. A build does without the others.
func cacheImages(caches []string) (images []string) {
	for _, cache := range caches {
		fields := types.NewMapping(strings.Split(cache, ","))
		if !strings.Contains(cache, "=") {
			images = append(images, cache)
		} else if fields["type"] == "registry" && fields["ref"] != "" {
			images = append(images, fields["ref"])
		}
	}
	return images
}

func (r *reader) namedContexts(config types.ServiceConfig) (contexts []system.NamedContext) {
	for _, name := range sortedKeys(config.Build.AdditionalContexts) {
		source := config.Build.AdditionalContexts[name]
		at := r.service(config.Name, "build", "additional_contexts", name)
		service, built := strings.CutPrefix(source, types.ServicePrefix)
		switch {
		case built && r.project.Services[service].Build == nil:
			r.fail(at, "name a service that has a build", "service %s: no service %q is built%s",
				config.Name, r.vars.hide(service), suggest.For(service, r.builtServices()))
		case built:
			contexts = append(contexts, system.NamedContext{Name: name, Service: service})
		case strings.HasPrefix(source, system.ImageContext) || r.checkContext(at, config.Name, source):
			contexts = append(contexts, system.NamedContext{Name: name, Source: source})
		}
	}
	return contexts
}

func (r *reader) builtServices() []string {
	return slices.DeleteFunc(sortedKeys(r.project.Services),
		func(name string) bool { return r.project.Services[name].Build == nil })
}

func (r *reader) buildSecrets(config types.ServiceConfig) (secrets []system.BuildSecret) {
	for _, use := range config.Build.Secrets {
		given, known := r.project.Secrets[use.Source]
		value, isSet := r.vars.values[given.Environment]
		secret := system.BuildSecret{
			ID: cmp.Or(use.Target, use.Source), Name: use.Source, File: given.File, Value: cmp.Or(given.Content, value),
			Variable: given.Environment,
		}
		switch at := r.service(config.Name, "build", "secrets"); {
		case !known:
			r.fail(at, "declare it under the top-level secrets",
				"service %s is built with the unknown secret %q", config.Name, r.vars.hide(use.Source))
		case given.File == "" && given.Environment == "":
			r.failImage(config.Name, r.at("secrets", use.Source), "give it a file or an environment",
				"secret %s: a build can read a secret only from a file or a variable", use.Source)
		case given.File != "" && !isFile(given.File):
			r.failImage(config.Name, r.at("secrets", use.Source, "file"), "create it, or correct the path",
				"secret %s: there is no file %s", use.Source, r.vars.hide(r.name(given.File)))
		case given.File == "" && !isSet && secret.Value == "":
			r.noteIf(system.FromImage, config.Name, r.at("secrets", use.Source, "environment"),
				"the variable %s is not set, so builds find the secret %s empty",
				r.vars.hide(given.Environment), use.Source)
		}
		secrets = append(secrets, secret)
	}
	return secrets
}

func (r *reader) sshAgents(config types.ServiceConfig) (agents []system.SSHAgent) {
	keys, at := slices.Clone(config.Build.SSH), r.service(config.Name, "build", "ssh")
	if len(keys) == 0 && overSSH.MatchString(config.Build.Context) {
		keys = types.SSHConfig{{ID: "default"}}
	}
	slices.SortFunc(keys, func(a, b types.SSHKey) int { return cmp.Compare(a.ID, b.ID) })
	for _, key := range keys {
		agent := system.SSHAgent{ID: key.ID, Path: cmp.Or(key.Path, r.vars.values["SSH_AUTH_SOCK"])}
		switch {
		case agent.Path == "":
			r.failImage(config.Name, at, "start ssh-agent, or name a private key, as in `ssh: [default=PATH]`",
				"service %s is built with an SSH agent, and SSH_AUTH_SOCK is not set", config.Name)
		case key.Path != "" && !exists(key.Path):
			r.failImage(config.Name, at, "correct the path",
				"service %s: the SSH key %s does not exist", config.Name, r.vars.hide(r.name(key.Path)))
		}
		agents = append(agents, agent)
	}
	return agents
}
