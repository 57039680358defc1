package compose

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// ways are the two ways to run a service. A message names each by the backend that it suggests.
var (
	ways     = []system.Features{system.Programs, system.Images}
	wayNames = map[system.Features]string{system.Programs: "embedded", system.Images: "docker"}
)

// checkSwitches sees to it that each variable of Env makes a difference to sys,
// since a test whose switch is not connected would pass on another system than it names.
func checkSwitches(ctx context.Context, opts Options, sys system.System) (system.System, error) {
	// only holds, for each way, a variable that does not switch the other.
	only := map[system.Features]string{}
	t := &trial{opts: opts, sys: sys}
	names := slices.DeleteFunc(sortedKeys(opts.Env), func(name string) bool { return !isSwitch(name, opts.Env[name]) })
	// A tag on an empty value would uncover others without showing it, as in ${EMPTY:+$OTHER}.
	isEmpty := func(name string) bool { return opts.Env[name] == "" }
	copied := t.copiedThrough(ctx, slices.DeleteFunc(slices.Clone(names), isEmpty))
	for _, name := range slices.Backward(names) {
		if slices.Contains(copied, name) {
			continue
		}
		if t.spent() {
			return system.System{}, schema.ConfigInvalid.
				Reason("the test sets too many variables to try whether each switches something: "+
					"after %d readings of the Compose files, %s", t.readings, t.size.Excess()).
				Try("move those that the profile does not test from its env to .env; docs/limits.md has the limits")
		}
		switch switched := t.switchedBy(ctx, name); len(switched) {
		case 0:
			return system.System{}, schema.ConfigInvalid.
				Reason("the test sets the variable %s, which no Compose file reads into a service that runs", name).
				Try("use ${%s} there, or move it from the profile's env to .env; "+
					"a stored world needs it under that name", name)
		case 1:
			only[switched[0]] = name
		}
	}
	// A test may give each way a variable of its own.
	for i, way := range ways {
		if other := ways[1-i]; only[way] == "" && only[other] != "" {
			why := schema.ConfigInvalid.
				Reason("the test sets the variable %s, which changes nothing on the %s backend",
					only[other], wayNames[way]).
				Try("use --backend %s or, if it is not what the profile tests, move it from the profile's env to .env",
					wayNames[other])
			sys.Needs = append(sys.Needs, system.Need{AnyOf: other, Refusal: why})
		}
	}
	return sys, nil
}

// isSwitch leaves out Compose's own settings, but for those that choose files or services.
func isSwitch(name, value string) bool {
	return !strings.HasPrefix(name, "COMPOSE_") || value != "" && (name == "COMPOSE_FILE" || name == "COMPOSE_PROFILES")
}

// switchedBy lists the ways that would run something else if a variable had
// another value, or none. It tries, since Compose has many ways to read a variable and tells of few.
func (t *trial) switchedBy(ctx context.Context, name string) []system.Features {
	changed, unset := newReader(t.opts), newReader(t.opts)
	changed.vars.values[name] += "1"
	delete(unset.vars.values, name)
	for _, r := range []*reader{changed, unset} {
		other, err := t.read(ctx, r)
		if err != nil && r == unset {
			// A variable is demanded even by a text that is overridden or ignored.
			break
		}
		switched := slices.DeleteFunc(slices.Clone(ways), func(way system.Features) bool {
			return err == nil && reflect.DeepEqual(runOn(way, t.sys), runOn(way, other))
		})
		if len(switched) > 0 {
			return switched
		}
	}
	return nil
}

// runOn returns a system without what one way to run it passes over.
func runOn(way system.Features, sys system.System) system.System {
	sys = sys.Essence()
	for i := range sys.Services {
		if svc := &sys.Services[i]; way == system.Images {
			svc.Program = ""
		} else {
			svc.Image, svc.Build, svc.Pull, svc.Platform = "", nil, "", ""
			svc.Entrypoint = svc.Entrypoint[min(1, len(svc.Entrypoint)):]
		}
	}
	return sys
}
