package image

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

type words = []string

// The cases are what Docker 28 runs for them under Compose.
func TestTheCommandIsDockers(t *testing.T) {
	both := system.Defaults{Entrypoint: words{"entry"}, Command: words{"cmd", "arg"}}
	for name, c := range map[string]struct {
		image                     system.Defaults
		entrypoint, command, want words
	}{
		"the image's own":                 {both, nil, nil, words{"entry", "cmd", "arg"}},
		"a command":                       {both, nil, words{"own"}, words{"entry", "own"}},
		"an empty command is none":        {both, nil, words{}, words{"entry", "cmd", "arg"}},
		"an entrypoint drops the command": {both, words{"own"}, nil, words{"own"}},
		"both":                            {both, words{"own"}, words{"x"}, words{"own", "x"}},
		"an entrypoint of no words":       {both, words{}, nil, words{"cmd", "arg"}},
		"no words, and a command":         {both, words{}, words{"own"}, words{"own"}},
		"an empty word, and a command":    {both, words{""}, words{"own"}, words{"own"}},
		"an empty word drops the command": {both, words{""}, nil, nil},
		"an image that resets its parent's": {
			system.Defaults{Entrypoint: words{""}, Command: words{"cmd"}}, nil, nil, words{"cmd"},
		},
		"nothing anywhere":       {},
		"a command with no name": {command: words{"", "arg"}},
	} {
		svc, err := Merge(system.Service{
			Name: "db", Origin: "compose.yaml:3", Entrypoint: c.entrypoint, Command: c.command,
			Root: system.Root{Defaults: c.image},
		})
		if c.want == nil {
			require.ErrorContains(t, err, "compose.yaml:3: db has no command to run", name)
			require.Equal(t, schema.ConfigInvalid.Reason("").Code, schema.ReasonOf(err, schema.HostUnfit).Code, name)
			continue
		}
		require.NoError(t, err, name)
		require.Equal(t, c.want, slices.Concat(svc.Entrypoint, svc.Command), name)
	}
}

func merged(t *testing.T, svc system.Service, image system.Defaults) system.Service {
	svc.Hostname, svc.Command, svc.Root.Defaults = "host", words{"run"}, image
	svc, err := Merge(svc)
	require.NoError(t, err)
	return svc
}

func TestVariablesAreLaidOverTheImagesAndTheDefaults(t *testing.T) {
	require.Equal(t, words{"PATH=" + system.DefaultPath, "HOSTNAME=host"},
		merged(t, system.Service{}, system.Defaults{}).Env)
	image := system.Defaults{Env: words{"PATH=/own", "A=image", "AB=image", "GONE=image", "BARE", "EQUALS=a=b"}}
	svc := system.Service{Env: words{"A=first", "EMPTY=", "A=last"}, Unset: words{"GONE", "HOSTNAME", "NEVER"}}
	require.ElementsMatch(t, words{"PATH=/own", "A=last", "AB=image", "EQUALS=a=b", "EMPTY="},
		merged(t, svc, image).Env)
	require.Equal(t, words{"A=first", "EMPTY=", "A=last"}, svc.Env, "what was given is left as it was")
}

func TestTheUserAndTheWorkingFolderFallBackToTheImages(t *testing.T) {
	image := system.Defaults{User: "app:app", WorkingDir: "srv/app/"}
	for want, svc := range map[[2]string]system.Service{
		{"", "/"}:               merged(t, system.Service{}, system.Defaults{}),
		{"app:app", "/srv/app"}: merged(t, system.Service{}, image),
		{"7", "/own"}:           merged(t, system.Service{User: "7", WorkingDir: "/own"}, image),
	} {
		require.Equal(t, want, [2]string{svc.User, svc.WorkingDir})
	}
}

func TestEachVolumeOfAnImageIsAServicesOwnUnlessItMountsAnother(t *testing.T) {
	given := []system.Mount{{Kind: system.MountTmpfs, Target: "/b"}}
	sys := system.System{Services: []system.Service{{Name: "x", Mounts: given}, {Name: "y"}}}
	for i := range sys.Services {
		DeclareVolumes(&sys, &sys.Services[i], Facts{Volumes: words{"/a", "/b"}})
	}
	volume := func(name, target string) system.Mount {
		return system.Mount{Kind: system.MountVolume, Source: name, Target: target}
	}
	require.Equal(t, []system.Mount{volume("_image-0", "/a"), given[0]}, sys.Services[0].Mounts)
	require.Equal(t, []system.Mount{volume("_image-1", "/a"), volume("_image-2", "/b")}, sys.Services[1].Mounts)
	require.Len(t, sys.Volumes, 3)
}
