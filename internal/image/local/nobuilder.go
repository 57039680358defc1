package local

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// noBuilder says how to build services elsewhere. noEngine is why no engine can do it here.
func noBuilder(services []system.Service, noEngine error) error {
	var names, steps []string
	for _, svc := range services {
		name := cmp.Or(svc.ReplicaOf, svc.Name)
		if slices.Contains(names, name) {
			continue
		}
		commands := buildCommands(svc.Build, name, cmp.Or(svc.Platform, svc.Build.Platform), svc.Build.Dir)
		names = append(names, name)
		steps = append(steps, fmt.Sprintf(
			"    %s && docker save -o ./%s.tar %s\n  then copy %[2]s.tar here, and add to the service %[2]s:\n"+
				"    x-thesis: {image: ./%[2]s.tar}", strings.Join(commands, " && "), name, tagOf(name)))
	}
	return schema.ConfigInvalid.Reason(
		"%s: %s must be built, and this host has no builder: %v, and neither podman nor buildah is on PATH",
		services[0].Origin, strings.Join(names, ", "), noEngine).
		Try("install Podman or Buildah; or on a host with Docker, in the Compose file's folder, run\n%s",
			strings.Join(steps, "\n  and run\n"))
}

func tagOf(service string) string { return "thesis-build:" + service }

// buildCommands returns shell commands that build a service's image, after those that it is built on.
func buildCommands(b *system.Build, service, platform, dir string) (commands []string) {
	c := commandLine{Build: b, dir: dir, words: []string{"docker", "build", "-t", tagOf(service)}}
	for _, named := range b.Contexts {
		source := c.path(named.Source)
		if named.Service != "" {
			source = system.ImageContext + tagOf(named.Service)
			for _, first := range buildCommands(named.Build, named.Service, cmp.Or(named.Build.Platform, platform), dir) {
				if !slices.Contains(commands, first) {
					commands = append(commands, first)
				}
			}
		}
		c.add("--build-context", named.Name+"="+source)
	}
	c.addSettings(platform)
	if b.Dockerfile == "" {
		// On one line, so that the message's indentation does not get into it.
		inline := strings.NewReplacer(`\`, `\\`, "\n", `\n`).Replace
		c.words = slices.Concat([]string{"printf", "%b", c.quote(b.Inline, inline), "|"}, c.words, []string{"-f", "-"})
	} else if b.Dockerfile != filepath.Join(b.Context, "Dockerfile") {
		c.add("-f", c.path(b.Dockerfile))
	}
	return append(commands, strings.Join(append(c.words, c.quote(c.path(b.Context), strings.Clone)), " "))
}

// commandLine is one `docker build`, to be run in dir.
type commandLine struct {
	*system.Build
	dir   string
	words []string
}

func (c *commandLine) add(flag string, values ...string) {
	for _, value := range values {
		if value != "" {
			c.words = append(c.words, flag, c.quote(value, strings.Clone))
		}
	}
}

func (c *commandLine) addSettings(platform string) {
	c.add("--platform", platform)
	c.add("--target", c.Target)
	c.add("--network", c.Network)
	c.add("--add-host", c.ExtraHosts...)
	c.add("--no-cache-filter", c.NoCacheStages...)
	c.add("--cache-from", c.CacheFrom...)
	for _, name := range slices.Sorted(maps.Keys(c.Args)) {
		c.words = append(c.words, "--build-arg", text.ShellWord(name+"=")+c.quote(c.Args[name], strings.Clone))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Labels)) {
		c.words = append(c.words, "--label", text.ShellWord(name+"=")+c.quote(c.Labels[name], strings.Clone))
	}
	for _, secret := range c.Secrets {
		source := "env=" + secret.Variable
		if secret.File != "" {
			source = "src=" + c.path(secret.File)
		}
		c.add("--secret", "id="+secret.ID+","+source)
	}
	for _, agent := range c.SSH {
		if agent.Path == os.Getenv("SSH_AUTH_SOCK") {
			c.add("--ssh", agent.ID)
		} else {
			c.add("--ssh", agent.ID+"="+c.path(agent.Path))
		}
	}
	for _, limit := range c.Ulimits {
		c.add("--ulimit", fmt.Sprintf("%s=%d:%d", limit.Name, limit.Soft, limit.Hard))
	}
	if c.ShmSize > 0 {
		c.add("--shm-size", fmt.Sprint(c.ShmSize))
	}
	if c.NoCache {
		c.words = append(c.words, "--no-cache")
	}
	if c.Pull {
		c.words = append(c.words, "--pull")
	}
}

// path shows a path relative to dir, and a URL without its login.
func (c *commandLine) path(path string) string {
	if u, err := url.Parse(path); err == nil && u.User != nil && u.Scheme != "ssh" {
		u.User = nil
		return u.String()
	}
	rel, err := filepath.Rel(c.dir, path)
	if err != nil {
		return path
	} else if rel = filepath.ToSlash(rel); filepath.IsLocal(rel) && rel != "." {
		return "./" + rel
	}
	return rel
}

// quote makes one word for a shell, in which each variable stands for its value, and stops the command if it is not
// set. escape is applied to the rest.
func (c *commandLine) quote(word string, escape func(string) string) string {
	// Less would match by chance.
	const shortest = 4
	if word == "" {
		return ""
	}
	byLength := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	for _, value := range slices.SortedFunc(maps.Keys(c.Hidden), byLength) {
		if before, after, found := strings.Cut(word, value); found && (len(value) >= shortest || word == value) {
			return c.quote(before, escape) + `"${` + c.Hidden[value] + `?}"` + c.quote(after, escape)
		}
	}
	return text.ShellWord(escape(word))
}
