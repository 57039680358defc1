package project

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/thesis/thesis/internal/agent/antithesis/discover"

	"github.com/thesis/thesis/internal/project/strictyaml"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/internal/workload/commands"
	"github.com/thesis/thesis/pkg/schema"
)

// The most commands of a workload, runs of one that may be under way at once, and characters of a name.
const (
	maxCommands    = 100
	maxParallel    = 64
	maxCommandName = 200
	// defaultNameLength is where a name that is made from a command line is clipped.
	defaultNameLength = 60
)

// Commands holds the keys of a workload that has no client.
type Commands struct {
	Setup    []Command `json:"setup"`
	Drivers  []Command `json:"drivers"`
	Template string    `json:"template"`
	Closing  string    `json:"closing"`
}

// Command is a driver, or a step of the setup.
type Command struct {
	Name        string            `json:"name,omitempty"`
	Run         []string          `json:"run"`
	At          string            `json:"at,omitempty"`
	Files       []string          `json:"files,omitempty"`
	Image       string            `json:"image,omitempty"`
	ImageDigest string            `json:"image_digest,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
	Parallel    int               `json:"parallel,omitempty"`
	Timeout     Duration          `json:"timeout,omitempty"`

	// defaultName stands in for Name. It is not locked, as it follows from the rest.
	defaultName string
}

// writtenCommand is a command, with the place where it is written.
type writtenCommand struct {
	*Command
	source strictyaml.Value
	setup  bool
}

func (p *Project) writtenCommands(profile *Profile) (all []writtenCommand) {
	add := func(key string, list []Command) {
		for i := range list {
			all = append(all, writtenCommand{&list[i], p.setting(profile, "workload", key).Items()[i], key == "setup"})
		}
	}
	add("setup", profile.Workload.Setup)
	add("drivers", profile.Workload.Drivers)
	return all
}

// checkCommands checks a profile that has no client, and takes out the settings that only clients have.
func (p *Project) checkCommands(profile *Profile) error {
	if err := cmp.Or(p.checkSort(profile), p.refuseClientSettings(profile), p.checkClosing(profile)); err != nil {
		return err
	}
	profile.dropClientSettings()
	w, all := profile.Workload, p.writtenCommands(profile)
	switch {
	// The top level may leave its drivers to each profile.
	case w.Type == commands.Type.Name && len(w.Drivers) == 0 && profile.Name != "":
		return p.setting(profile, "workload", "drivers").Errorf("the commands workload has no drivers").
			Try("list some: drivers: [{run: [pytest, -q]}]")
	case len(all) > maxCommands:
		return all[maxCommands].source.Errorf("a workload may have at most %d commands", maxCommands).
			Try("let one script run several of them")
	}
	for _, c := range all {
		if err := cmp.Or(c.checkRun(), c.checkOptions()); err != nil {
			return err
		}
		if c.Parallel == 1 {
			c.Parallel = 0
		}
	}
	return nameCommands(all)
}

// commandLine matches a first word that is surely several. A path may have spaces in it.
var commandLine = regexp.MustCompile(`^[^/]*\s|\s-`)

func (c writtenCommand) checkRun() error {
	run := c.source.Find("run")
	if !run.Present() {
		run = c.source
	}
	switch {
	case len(c.Run) == 0 || strings.TrimSpace(c.Run[0]) == "":
		return run.Errorf("the command has no program to run").Try("give it one, with its arguments: run: [pytest, -q]")
	case commandLine.MatchString(c.Run[0]), run.Text() != "" && len(strings.Fields(run.Text())) > 1:
		return run.Errorf("%q would be the name of one program, since no shell reads it", text.Clip(c.Run[0], 80)).
			Try(`list its words, as in run: [pytest, -q], or ask for a shell: run: [sh, -c, "pytest -q | tee out"]`)
	case strings.Contains(strings.Join(c.Run, ""), "\x00"):
		return run.Errorf("an argument cannot hold a NUL character").Try("take it out")
	}
	return nil
}

func (c writtenCommand) checkOptions() error {
	key := c.source.Find
	switch {
	case key("name").Present() && strings.TrimSpace(c.Name) == "", utf8.RuneCountInString(c.Name) > maxCommandName:
		return key("name").Errorf("a name must have from 1 to %d characters", maxCommandName).
			Try("leave it out to name the command by its words")
	case key("at").Present() && c.At == "":
		return key("at").Errorf("at names no service").Try("name one, or leave at out to run from the project")
	case c.At != "" && (c.Image != "" || c.ImageDigest != ""):
		return key("at").Errorf("a command that runs in %s has that service's image, and none of its own", c.At).
			Try("take out image and image_digest, or leave at out to run from the project")
	case key("parallel").Present() && c.setup:
		return key("parallel").Errorf("a step of the setup runs once, so it has no parallel").Try("take it out")
	case key("parallel").Present() && (c.Parallel < 1 || c.Parallel > maxParallel):
		return key("parallel").Errorf("parallel is %d, and must be from 1 to %d", c.Parallel, maxParallel)
	case key("timeout").Present() && c.Timeout.D() < time.Millisecond:
		return key("timeout").Errorf("timeout must be at least 1ms")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		switch at := key("env", name); {
		case !variableName.MatchString(name):
			return at.Errorf("%q cannot name a variable", name)
		case name == schema.SDKOutputVariable, name == schema.SDKDirVariable:
			return at.Errorf("thesis sets %s itself, to collect assertions", name).Try("take it out")
		case strings.Contains(c.Env[name], "\x00"):
			return at.Errorf("a variable cannot hold a NUL character").Try("take it out")
		}
	}
	return nil
}

// nameCommands names each command that has no name by its words and, if that name is taken, a number.
func nameCommands(all []writtenCommand) error {
	taken := map[string]bool{}
	for _, c := range all {
		if c.Name != "" && taken[c.Name] {
			return c.source.Find("name").Errorf("two commands are named %q", c.Name).
				Try("rename one: a name is how a failure is known again")
		}
		taken[c.Name] = true
	}
	for _, c := range all {
		if c.Name != "" {
			continue
		}
		words := text.Clip(strings.Join(strings.Fields(strings.Join(c.Run, " ")), " "), defaultNameLength)
		c.defaultName = words
		for n := 2; taken[c.defaultName]; n++ {
			c.defaultName = fmt.Sprintf("%s (%d)", words, n)
		}
		taken[c.defaultName] = true
	}
	return nil
}

// stored returns some commands as a world holds them.
func (w Workload) stored(list []Command) (all []schema.Command) {
	for _, c := range list {
		stored := schema.Command{
			Name: cmp.Or(c.Name, c.defaultName), Run: c.Run, At: c.At, Files: c.Files,
			Image: c.Image, ImageDigest: c.ImageDigest,
			Parallel: max(c.Parallel, 1), Timeout: cmp.Or(c.Timeout, w.Timeout).D(),
		}
		for _, name := range slices.Sorted(maps.Keys(c.Env)) {
			stored.Env = append(stored.Env, schema.Param{Name: name, Value: c.Env[name]})
		}
		all = append(all, stored)
	}
	return all
}

// undriven returns the nodes of a project that names none: the services that are no jobs and run no driver or,
// if each of them runs one, all that are no jobs.
func undriven(sys system.System, w schema.Workload) []schema.Node {
	var lasting, free []schema.Node
	var busy []string
	if w.Type == commands.Antithesis.Name {
		busy = discover.Holders(sys, w.Template)
	}
	for _, d := range w.Drivers {
		busy = append(busy, d.At)
	}
	for _, svc := range sys.Services {
		if svc.Job {
			continue
		}
		lasting = append(lasting, schema.Node{Name: svc.Name})
		if !slices.Contains(busy, svc.Name) {
			free = append(free, schema.Node{Name: svc.Name})
		}
	}
	if len(free) == 0 {
		return lasting
	}
	return free
}

// checkPlaces holds a profile's commands to its system.
func (p *Project) checkPlaces(profile *Profile, sys system.System) error {
	if profile.Driven() && len(undriven(sys, schema.Workload{})) == 0 {
		return p.setting(profile, "workload").Errorf("every service is a job, so none is left to test").
			Try("add the services that the commands use to the Compose file")
	}
	for _, c := range p.writtenCommands(profile) {
		switch i, at := slices.Index(sys.Names(), c.At), c.source.Find("at"); {
		case c.At == "":
		case sys.Replicas()[c.At] != nil:
			return at.Errorf("%s has replicas, and a command runs in one service", c.At).
				Try("name one of them: at: %s", sys.Replicas()[c.At][0])
		case i < 0:
			return at.Errorf("the Compose file has no service %q%s", c.At, suggest.For(c.At, sys.Names())).
				Try("name one that runs: replicas are NAME-1, NAME-2 and so on, " +
					"and a Compose profile must be under compose_profiles")
		case sys.Services[i].Job:
			return at.Errorf("%s is a job, which ends before any command begins", c.At).
				Try("name a service that keeps running, as one whose entrypoint is [sleep, infinity] does")
		}
	}
	return nil
}
