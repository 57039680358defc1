package compose

import (
	"github.com/thesis/thesis/internal/system"
)

// part is the program or the image of a Compose service.
type part struct {
	way     system.Way
	service string
}

// users lists the services of a world that would use each part, if they were run in its way.
type users map[part][]string

// when holds where a Compose service's program, or its image, is used. It may be asked once the reading is over.
func (r *reader) when(way system.Way, service string) system.When {
	users := r.users
	return func(ways system.Ways) bool { return system.WhenAny(way, users[part{way, service}]...)(ways) }
}

// findUsers counts a service as a user of each image that its own is built on, or is another name for.
func (r *reader) findUsers() {
	builders := r.builders()
	for _, in := range r.instances {
		used := map[part]bool{{system.AsProgram, in.config.Name}: true}
		var use func(service string, build *system.Build)
		use = func(service string, build *system.Build) {
			if used[part{system.FromImage, service}] {
				return
			}
			if used[part{system.FromImage, service}] = true; build == nil {
				return
			}
			for _, context := range build.Contexts {
				use(context.Service, context.Build)
			}
		}
		use(in.config.Name, in.Build)
		if in.config.Build == nil && in.own.Image == "" && (in.Build != nil || in.Archive != "") {
			use(builders[system.FullName(in.Image)], nil)
		}
		for p := range used {
			r.users[p] = append(r.users[p], in.Name)
		}
	}
}
