package run

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/agent/load"
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/project/strictyaml"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// addProgram puts a stand-in for an exec client among the services, so that a
// backend is chosen for it too, and its program or image is resolved once.
func (t *Test) addProgram() error {
	e := client.ProgramOf(t.Profile.Client.Options)
	if e == nil {
		return nil
	}
	at := t.Project.ClientAt(t.Profile, "command")
	if slices.Contains(t.System.Names(), load.ProgramName) {
		return at.Errorf("an exec client goes by the name %s, and so does a service", load.ProgramName).Try("rename the service")
	}
	program := system.Service{Name: load.ProgramName, Program: e.Command[0], Image: e.Image}
	t.need(system.ClientHosts, at.Errorf("this backend cannot run an exec client").Try("use another --backend"))
	if e.Image == "" {
		t.need(system.Programs, at.Errorf("on Docker an exec client needs an image to run in").
			Try("add one, such as image: python:3.13-slim, or use --backend embedded"))
	} else if lock.InImage(e) {
		program.Program = ""
	}
	return t.addStandIn(program, at)
}

// addStandIn puts a program that is no part of the system among its services.
func (t *Test) addStandIn(program system.Service, at strictyaml.Value) error {
	place, taken := slices.BinarySearch(t.System.Names(), program.Name)
	if taken {
		return at.Errorf("this goes by the name %s, and so does a service", program.Name).Try("rename the service")
	}
	if word := program.Program; t.System.Dir != t.Project.Dir && strings.Contains(word, "/") && !filepath.IsAbs(word) {
		// It belongs to the test, and another commit's system need not have it.
		program.Program = filepath.Join(t.Project.Dir, word)
	}
	program.Origin, program.Pull, program.NoHealth = at.Place(), system.PullMissing, true
	t.System.Needs = append(t.System.Needs, system.Need{
		AnyOf: system.Images, If: system.Running{system.FromImage: {program.Name}},
		Refusal: at.Errorf("this backend runs no images").Try("use another --backend, or leave image out"),
	})
	t.standIns = append(slices.Clip(t.standIns), program.Name)
	// The planner has the services too.
	t.System.Services = slices.Insert(slices.Clone(t.System.Services), place, program)
	return nil
}

// checkClient refuses certificates that cannot be used.
func (t *Test) checkClient() error {
	if err := client.CheckTLS(t.Profile.Client.Options, t.secrets, t.tlsFiles()); err != nil {
		return t.Project.ClientAt(t.Profile, "tls").Errorf("%v", err)
	}
	return nil
}

func (t *Test) tlsFiles() map[string][]byte {
	files := map[string][]byte{}
	for _, path := range client.TLSFiles(t.Profile.Client.Options) {
		files[path] = t.Lock.Content(path)
	}
	return files
}

// checkImage holds an exec client's image to its pin.
func (t *Test) checkImage(resolved schema.System) error {
	e := client.ProgramOf(t.Profile.Client.Options)
	if e == nil || !t.fromImage(load.ProgramName) {
		return nil
	}
	digest := resolved.Services[slices.Index(t.System.Names(), load.ProgramName)].Digest
	return t.checkPin("the client", e.Image, e.ImageDigest, digest)
}

// checkPin holds an image to its pin in thesis.yaml, which the lock covers.
func (t *Test) checkPin(owner, image, pin string, digest schema.Digest) error {
	if t.unlocked || pin == digest.String() || pin == "" && strings.Contains(image, "@sha256:") {
		return nil
	}
	problem := schema.LockDrift.Reason("%s's image %s differs from its image_digest", owner, image)
	if pin == "" {
		problem = schema.LockMissing.Reason("%s's image %s is not locked, since a tag can move", owner, image)
	}
	return problem.Try(`give %s "image_digest: %s", and run: thesis oracles lock --reason "why"`, owner, digest)
}

// lockedClient is what the agent needs of the lock's bytes.
func (r *Run) lockedClient() wire.Client {
	c := wire.Client{Files: r.test.tlsFiles()}
	if e := client.ProgramOf(r.test.Profile.Client.Options); e != nil {
		c.Dir, c.Program = r.judge.Oracles.Dir, r.judge.Oracles.Program(e.Command[0])
	}
	c.Commands = r.test.workspaces(r.judge.Oracles.Dir, r.working.Dir)
	c.Placeholders, c.Partial = r.working.Placeholders, r.working.Partial
	return c
}
