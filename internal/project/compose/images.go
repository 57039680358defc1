package compose

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/system"
)

// traceImages sees to it that no service runs, or is built on, what the engine
// still holds of an earlier build of these files.
func (r *reader) traceImages() {
	if r.err != nil {
		return
	}
	builders := r.builders()
	for _, in := range r.instances {
		if in.Build != nil {
			r.checkBases(in, builders)
		} else if builder, ok := builders[system.FullName(in.Image)]; ok {
			r.shareBuild(in, builder)
		}
	}
}

// builders maps each name that Compose would give a built image to its service.
// One that runs comes before one that does not.
func (r *reader) builders() map[string]string {
	builders := map[string]string{}
	for _, name := range slices.Concat(r.active, sortedKeys(r.project.Services)) {
		config := r.project.Services[name]
		if config.Build == nil {
			continue
		}
		named := []string{cmp.Or(config.Image, r.project.Name+"-"+name), cmp.Or(config.Image, r.project.Name+"_"+name)}
		for _, image := range append(named, config.Build.Tags...) {
			image = system.FullName(image)
			builders[image] = cmp.Or(builders[image], name)
		}
	}
	return builders
}

func (r *reader) shareBuild(in *instance, builder string) {
	if i := slices.IndexFunc(r.instances, func(other *instance) bool { return other.config.Name == builder }); i >= 0 {
		in.Build, in.Platform = r.instances[i].Build, cmp.Or(in.Platform, r.instances[i].Platform)
	} else if in.Pull != system.PullAlways {
		r.failImage(r.service(in.config.Name, "image"), "give it that service's `build`, or "+prebuiltHint(builder),
			"service %s would run an old build: its image comes from service %s, which does not run",
			in.config.Name, builder)
	}
}

func (r *reader) checkBases(in *instance, builders map[string]string) {
	for _, base := range basesOf(in.Build) {
		if builder, ok := builders[system.FullName(base)]; ok && system.FullName(base) != system.FullName(in.Image) {
			r.failImage(r.service(in.config.Name, "build"),
				"make both stages of one Dockerfile, chosen by `target`, or "+prebuiltHint(builder),
				"service %s would be built on an old build of service %s, since thesis never moves your tags",
				in.config.Name, builder)
		}
	}
}

func prebuiltHint(builder string) string {
	return "build the image before each run, and give " + builder +
		" that `image` and `build: !reset null` in an override file"
}

var (
	continuation = regexp.MustCompile(`\\[ \t\r]*\n(\s*#.*\n)*`)
	fromLine     = regexp.MustCompile(`(?i)^\s*FROM\s+(?:--\S+\s+)*(\S+)(?:\s+AS\s+(\S+))?`)
	fromFlag     = regexp.MustCompile(`(?i)^\s*(?:COPY|RUN)(?:\s+--\S+)+`)
	fromOption   = regexp.MustCompile(`[-=,]from=([^\s,]+)`)
)

// basesOf lists the images that a Dockerfile takes files from. One that cannot
// be read has none: its build will say why.
func basesOf(build *system.Build) (images []string) {
	text := []byte(build.Inline)
	if build.Dockerfile != "" {
		text, _ = readText(build.Dockerfile)
	}
	// FROM sees only the arguments that come before the first stage.
	global, args, stages := map[string]string{}, map[string]string{}, map[string]bool{}
	expand := func(word string, args map[string]string) string {
		// No image has so long a name, and arguments that double each other must not grow without end.
		room := 1024
		return os.Expand(strings.Trim(word, `"'`), func(variable string) string {
			name, fallback, _ := strings.Cut(variable, "-")
			name = strings.TrimSuffix(name, ":")
			value := cmp.Or(build.Args[name], args[name], fallback)
			value = value[:min(len(value), room)]
			room -= len(value)
			return value
		})
	}
	use := func(image string) {
		if !stages[strings.ToLower(image)] {
			images = append(images, image)
		}
	}
	for line := range strings.Lines(continuation.ReplaceAllString(string(text), " ")) {
		if m := fromLine.FindStringSubmatch(line); m != nil {
			if len(stages) == 0 {
				global = maps.Clone(args)
			}
			use(expand(m[1], global))
			stages[strings.ToLower(m[2])] = true
		} else if words := strings.Fields(line); len(words) > 0 && strings.EqualFold(words[0], "ARG") {
			for _, word := range words[1:] {
				if name, value, ok := strings.Cut(word, "="); ok {
					args[name] = expand(value, args)
				}
			}
		}
		for _, m := range fromOption.FindAllStringSubmatch(fromFlag.FindString(line), -1) {
			use(expand(m[1], args))
		}
	}
	return images
}
