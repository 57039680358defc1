package compose

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text/suggest"
)

// assignStorage gives each instance its mounts, and the system its volumes.
func (r *reader) assignStorage() {
	if r.err != nil {
		return
	}
	// A run starts with only the first few notes, and what a world starts with bears most on its verdict.
	earlier := r.sys.Notes
	r.sys.Notes = nil
	defer func() { r.sys.Notes = append(r.sys.Notes, earlier...) }()
	st := storage{reader: r, volumes: map[string]string{}, inherited: map[*instance]bool{}, tmpfs: map[string]string{}}
	for _, in := range r.instances {
		for _, v := range in.config.Volumes {
			st.addVolume(in, v)
		}
		for _, spec := range in.config.Tmpfs {
			target, options, _ := strings.Cut(spec, ":")
			st.mount(in, r.item(in.config.Name, "tmpfs", target),
				system.Mount{Kind: system.MountTmpfs, Target: target, Options: options})
		}
		for _, c := range in.config.Configs {
			file, known := r.project.Configs[c.Source]
			st.addFile(in, "configs", "/", types.FileReferenceConfig(c), types.FileObjectConfig(file), known)
		}
		for _, s := range in.config.Secrets {
			file, known := r.project.Secrets[s.Source]
			st.addFile(in, "secrets", "/run/secrets", types.FileReferenceConfig(s), types.FileObjectConfig(file), known)
		}
	}
	st.placeBinds()
	st.checkOldLogs()
	for _, in := range r.instances {
		st.addVolumesFrom(in)
	}
	st.keepTmpfsPrivate()
	st.checkSeeds()
	for _, in := range r.instances {
		slices.SortFunc(in.Mounts, func(a, b system.Mount) int { return cmp.Compare(a.Target, b.Target) })
	}
	slices.SortFunc(r.sys.Volumes, func(a, b system.Volume) int { return cmp.Compare(a.Name, b.Name) })
}

type storage struct {
	*reader
	// volumes maps what a volume stands for to its name.
	volumes   map[string]string
	binds     []bind
	copies    []copied
	inherited map[*instance]bool
	// tmpfs maps the name of each volume of that type to its options.
	tmpfs map[string]string
}

var unsafeInName = regexp.MustCompile(`^[^a-zA-Z0-9]+|[^a-zA-Z0-9_.-]+`)

// volume returns the name of the volume that stands for identity. If there is
// none yet, it adds v, under a name like v's that no other has.
func (st *storage) volume(identity string, v system.Volume) string {
	if name, ok := st.volumes[identity]; ok {
		return name
	}
	stem := cmp.Or(strings.Trim(unsafeInName.ReplaceAllString(v.Name, "-"), "-"), "volume")
	stem = stem[:min(len(stem), 100)]
	v.Name = stem
	sameName := func(other system.Volume) bool { return other.Name == v.Name }
	for i := 2; slices.ContainsFunc(st.sys.Volumes, sameName); i++ {
		v.Name = fmt.Sprintf("%s-%d", stem, i)
	}
	st.volumes[identity] = v.Name
	st.sys.Volumes = append(st.sys.Volumes, v)
	return v.Name
}

func (in *instance) hasMount(target string) bool {
	return slices.ContainsFunc(in.Mounts, func(m system.Mount) bool { return m.Target == target })
}

func (st *storage) mount(in *instance, at spot, m system.Mount) {
	switch m.Target = path.Clean(m.Target); {
	case !path.IsAbs(m.Target) || m.Target == "/":
		st.fail(at, "write SOURCE:/path/inside, with a SOURCE longer than a drive letter",
			"service %s: cannot mount at %q: a target is an absolute path other than /",
			in.config.Name, st.vars.hide(m.Target))
	case in.hasMount(m.Target):
		st.fail(at, "keep one", "service %s has two mounts at %s", in.config.Name, st.vars.hide(m.Target))
	}
	in.Mounts = append(in.Mounts, m)
}

func (st *storage) addVolume(in *instance, v types.ServiceVolumeConfig) {
	at := st.item(in.config.Name, "volumes", v.Target)
	m := system.Mount{Kind: system.MountVolume, Target: v.Target, ReadOnly: v.ReadOnly}
	if v.Volume != nil {
		m.NoCopy, m.Subpath = v.Volume.NoCopy, v.Volume.Subpath
		if m.Subpath != "" && !fs.ValidPath(path.Clean(m.Subpath)) {
			st.fail(at, "give a relative path without ..",
				"service %s: the subpath leads out of its volume", in.config.Name)
		}
	}
	switch {
	case v.Type == types.VolumeTypeBind:
		st.addBind(in, at, v.Source, m, v.Bind == nil || bool(v.Bind.CreateHostPath))
	case v.Type == types.VolumeTypeTmpfs:
		var options []string
		if v.Tmpfs != nil && v.Tmpfs.Size > 0 {
			options = append(options, fmt.Sprintf("size=%d", v.Tmpfs.Size))
		}
		if v.Tmpfs != nil && v.Tmpfs.Mode > 0 {
			options = append(options, fmt.Sprintf("mode=%o", v.Tmpfs.Mode))
		}
		m.Kind, m.Options = system.MountTmpfs, strings.Join(options, ",")
		st.mount(in, at, m)
	case v.Type != types.VolumeTypeVolume:
		st.fail(at, "use a volume, a bind or a tmpfs",
			"service %s: a mount of type %s cannot be honoured", in.config.Name, st.vars.hide(v.Type))
	case v.Source == "":
		m.Source = st.volume("anonymous "+in.Name+v.Target, system.Volume{Name: in.Name + v.Target})
		st.mount(in, at, m)
	default:
		st.addNamed(in, at, v.Source, m)
	}
}

func (st *storage) addNamed(in *instance, at spot, key string, m system.Mount) {
	config, known := st.project.Volumes[key]
	options := config.DriverOpts
	switch {
	case !known:
		st.fail(at, "declare it under the top-level volumes, or start a host path with ./",
			"service %s uses the unknown volume %q%s",
			in.config.Name, st.vars.hide(key), suggest.For(key, sortedKeys(st.project.Volumes)))
	case config.Driver != "" && config.Driver != "local":
		st.fail(st.at("volumes", key, "driver"), removeHint("driver"),
			"volume %s: only the local driver can be honoured", key)
	case slices.Contains(strings.Split(options["o"], ","), "bind"):
		st.addBind(in, at, absolute(absolute(st.base, options["device"]), m.Subpath), m, true)
		return
	case len(options) > 0 && options["type"] != "tmpfs":
		st.fail(st.at("volumes", key, "driver_opts"), removeHint("driver_opts"),
			"volume %s: driver_opts cannot be honoured: %s", key, noOutside)
	}
	v := system.Volume{Name: key}
	if options["type"] == "tmpfs" {
		v.Folders = []system.Folder{st.tmpfsTop(key, options["o"])}
	}
	if m.Source = st.volume("named "+config.Name, v); options["type"] == "tmpfs" {
		st.tmpfs[m.Source] = options["o"]
	}
	st.mount(in, at, m)
}

// addFile mounts a config or a secret, by default under dir.
func (st *storage) addFile(
	in *instance, section, dir string, use types.FileReferenceConfig, file types.FileObjectConfig, known bool,
) {
	at, kind := st.item(in.config.Name, section, use.Source), strings.TrimSuffix(section, "s")
	m := system.Mount{Kind: system.MountHost, Source: file.File, Target: cmp.Or(use.Target, use.Source), ReadOnly: true}
	if !path.IsAbs(m.Target) {
		m.Target = path.Join(dir, m.Target)
	}
	_, isSet := st.vars.values[file.Environment]
	switch {
	case !known:
		st.fail(at, "declare it under the top-level "+section,
			"service %s uses the unknown %s %q", in.config.Name, kind, st.vars.hide(use.Source))
	case file.File != "" && !exists(file.File):
		st.fail(st.at(section, use.Source, "file"), "create it, or correct the path",
			"%s %s: %s does not exist", kind, use.Source, st.vars.hide(st.name(file.File)))
	case file.Environment != "" && !isSet && file.Content == "":
		st.fail(st.at(section, use.Source, "environment"), "set it in .env or under a profile's env",
			"the variable %s is not set", st.vars.hide(file.Environment))
	case file.File != "":
		st.checkSource(in, at, file.File)
	case st.countBytes(at, int64(len(file.Content))):
		content := &system.File{Content: file.Content, Mode: 0o444}
		if use.Mode != nil {
			content.Mode = fs.FileMode(*use.Mode).Perm()
		}
		uid, badUID := strconv.ParseUint(cmp.Or(use.UID, "0"), 10, 31)
		gid, badGID := strconv.ParseUint(cmp.Or(use.GID, "0"), 10, 31)
		if badUID != nil || badGID != nil {
			st.fail(at, "give numbers",
				"service %s: the uid or gid of %s %s is not a number", in.config.Name, kind, use.Source)
		}
		content.UID, content.GID = int(uid), int(gid)
		m.Kind = system.MountVolume
		m.Source = st.volume("file "+in.Name+m.Target, system.Volume{Name: in.Name + m.Target, File: content})
	}
	st.mount(in, at, m)
}

// addVolumesFrom gives an instance the mounts of the services under its volumes_from, once they have their own.
func (st *storage) addVolumesFrom(in *instance) {
	if st.inherited[in] {
		return
	}
	st.inherited[in] = true
	for _, spec := range in.config.VolumesFrom {
		name, mode, _ := strings.Cut(spec, ":")
		i := slices.IndexFunc(st.instances, func(other *instance) bool { return other.config.Name == name })
		if i < 0 || name == "container" {
			st.fail(st.service(in.config.Name, "volumes_from"), "share a named volume instead",
				"service %s: volumes_from must name a service that runs", in.config.Name)
			continue
		}
		st.addVolumesFrom(st.instances[i])
		at := st.service(in.config.Name, "volumes_from")
		in.VolumesFrom = append(in.VolumesFrom,
			system.VolumesFrom{Service: st.instances[i].Name, ReadOnly: mode == "ro"})
		for _, m := range st.instances[i].Mounts {
			isFile := func(v system.Volume) bool { return v.Name == m.Source && v.File != nil }
			if m.Kind != system.MountTmpfs && !in.hasMount(m.Target) && !slices.ContainsFunc(st.sys.Volumes, isFile) {
				if !st.tallyMount(at, in) {
					return
				}
				m.ReadOnly = m.ReadOnly || mode == "ro"
				in.Mounts = append(in.Mounts, m)
			}
		}
	}
}
