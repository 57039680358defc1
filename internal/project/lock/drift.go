package lock

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/thesis/thesis/pkg/schema"
)

// Drift says, a line each, how the snapshot differs from a lock.
func (s *Snapshot) Drift(locked schema.Lock) (moved []string) {
	was, now := map[string]string{}, map[string]string{}
	flatten("", locked.Config, was)
	flatten("", s.Config, now)
	paths := keysOf(was, now)
	for _, path := range paths {
		// A section that was emptied or filled is told by its settings.
		byMembers := was[path]+now[path] == "{}" && slices.ContainsFunc(paths, func(p string) bool { return strings.HasPrefix(p, path+".") })
		if was[path] != now[path] && !byMembers {
			moved = append(moved, fmt.Sprintf("thesis.yaml: %s was %s, and is %s", path, cmp.Or(was[path], "not set"), cmp.Or(now[path], "not set")))
		}
	}
	for _, name := range keysOf(locked.Programs, s.Programs) {
		if change := programDrift(locked.Programs[name], s.Programs[name]); change != "" {
			moved = append(moved, name+": "+change)
		}
	}
	moved = append(moved, fileDrift("", locked.Files, s.Files)...)
	kept := maps.Clone(s.Regressions)
	maps.DeleteFunc(kept, func(name string, _ schema.Digest) bool { _, known := locked.Regressions[name]; return !known })
	return append(moved, fileDrift(RegressionsDir+"/", locked.Regressions, kept)...)
}

func keysOf[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

// flatten gives each setting's canonical JSON by its path. A key with a dot is
// quoted, so that no two paths are spelled alike.
func flatten(path string, v any, flat map[string]string) {
	if object, ok := v.(map[string]any); ok && len(object) > 0 {
		for key, member := range object {
			if strings.ContainsAny(key, `."`) {
				key = fmt.Sprintf("%q", key)
			}
			flatten(strings.TrimPrefix(path+"."+key, "."), member, flat)
		}
		return
	}
	text, err := schema.Canonical(v)
	if flat[path] = string(text); err != nil {
		flat[path] = fmt.Sprint(v)
	}
}

func programDrift(locked, current map[string]schema.Program) string {
	was, wasLocked := locked[Platform]
	now, isUsed := current[Platform]
	switch {
	case !isUsed:
		return "it is locked, and not used"
	case !wasLocked:
		return "it is not locked for " + Platform
	case was.SHA256 == now.SHA256:
		return ""
	}
	digests := fmt.Sprintf("its SHA-256 was %s, and is %s", was.SHA256.Short(), now.SHA256.Short())
	switch {
	case was.Version != now.Version:
		return fmt.Sprintf("%s: another program (version %s, then %s)", digests, cmp.Or(was.Version, "unknown"), cmp.Or(now.Version, "unknown"))
	case was.Toolchain != now.Toolchain:
		return fmt.Sprintf("%s: the same version, built with %s in place of %s", digests, cmp.Or(now.Toolchain, "something else"), was.Toolchain)
	case now.Version != "":
		return digests + ": the same version and toolchain, so its source, build flags or bytes were changed"
	}
	return digests
}

func fileDrift(prefix string, locked, current map[string]schema.Digest) (moved []string) {
	for _, path := range keysOf(locked, current) {
		was, wasLocked := locked[path]
		now, exists := current[path]
		switch {
		case !wasLocked:
			moved = append(moved, prefix+path+": it is not in the lock")
		case !exists:
			moved = append(moved, prefix+path+": it is locked, and is gone or not named")
		case was != now:
			moved = append(moved, fmt.Sprintf("%s%s: its SHA-256 was %s, and is %s", prefix, path, was.Short(), now.Short()))
		}
	}
	return moved
}
