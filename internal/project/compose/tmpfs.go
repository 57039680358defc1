package compose

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/thesis/thesis/internal/system"
)

// keepTmpfsPrivate turns each tmpfs volume that is mounted once into a tmpfs of that
// service. Docker empties such a volume whenever no running container has it.
func (st *storage) keepTmpfsPrivate() {
	users := map[string][]*system.Mount{}
	for _, in := range st.instances {
		for i, m := range in.Mounts {
			if m.Kind == system.MountVolume {
				users[m.Source] = append(users[m.Source], &in.Mounts[i])
			}
		}
	}
	for name, options := range st.tmpfs {
		if len(users[name]) != 1 {
			continue
		}
		// A volume's defaults are not those of a service's tmpfs. Of two options the later counts.
		m, options := users[name][0], strings.TrimSuffix("exec,mode=1777,"+options, ",")
		*m = system.Mount{Kind: system.MountTmpfs, Target: m.Target, ReadOnly: m.ReadOnly, Options: options}
		st.sys.Volumes = slices.DeleteFunc(st.sys.Volumes, func(v system.Volume) bool { return v.Name == name })
	}
}

// tmpfsTop returns the owner and mode that a tmpfs with these options would have.
func (st *storage) tmpfsTop(volume, options string) system.Folder {
	const sticky = 0o1000
	given := map[string]uint64{"mode": sticky | 0o777}
	for option := range strings.SplitSeq(options, ",") {
		name, value, _ := strings.Cut(option, "=")
		if base, ok := map[string]int{"mode": 8, "uid": 10, "gid": 10}[name]; ok {
			var err error
			if given[name], err = strconv.ParseUint(value, base, 31); err != nil {
				st.fail(st.at("volumes", volume, "driver_opts"), "give a number", "volume %s: its %s is not a number", volume, name)
			}
		}
	}
	top := system.Folder{Mode: fs.FileMode(given["mode"]).Perm(), UID: int(given["uid"]), GID: int(given["gid"])}
	if given["mode"]&sticky != 0 {
		top.Mode |= fs.ModeSticky
	}
	return top
}
