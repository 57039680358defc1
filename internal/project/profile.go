package project

import (
	"encoding/json"
	"regexp"
	"time"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/fault/spec"
	"github.com/thesis/thesis/internal/project/strictyaml"
	"github.com/thesis/thesis/internal/run/plan"
	"github.com/thesis/thesis/pkg/schema"
)

// MaxWorlds bounds the worlds of one run.
const MaxWorlds = 100_000

// Profile is one test, with all that it inherits and every default filled in.
// All that it encodes as JSON is locked.
type Profile struct {
	Name     string          `json:"-"`
	Client   Client          `json:"client"`
	Workload Workload        `json:"workload"`
	Oracles  []schema.Oracle `json:"oracles"`
	Timeouts Timeouts        `json:"timeouts"`
	Require  Require         `json:"require"`
	Promises Promises        `json:"promises"`
	Schedule
	// Faults are in a world's order.
	Faults []plan.Fault `json:"faults"`
	// Scenario, if set, stands in place of Faults.
	Scenario *Scenario `json:"scenario"`
	// Warnings are about settings that are valid, but may not do what was meant. Each begins with its place.
	Warnings []string `json:"-"`
}

// Schedule holds the settings that only a profile has.
type Schedule struct {
	Worlds   int      `json:"worlds"`
	Duration Duration `json:"duration"`
	Budget   Duration `json:"budget"`
	// Env sets Compose variables.
	Env map[string]string `json:"env"`
}

// Client is the client section.
type Client struct {
	clientKeys
	// Stored is Options without those at their defaults.
	Stored  json.RawMessage `json:"options"`
	Options client.Options  `json:"-"`

	kind client.Type
}

// clientKeys are the keys that every type of client has.
type clientKeys struct {
	Type string `json:"type"`
	Port int    `json:"port"`
	// Route is empty if it is "pinned".
	Route string `json:"route"`
}

// Workload is the workload section.
type Workload struct {
	Type    string         `json:"type"`
	Clients int            `json:"clients"`
	Keys    int            `json:"keys"`
	Timeout Duration       `json:"timeout"`
	Rate    int            `json:"rate"`
	Mix     map[string]int `json:"mix"`
	Commands
	// options holds the workload's own options as they were written, until they move to its oracle's.
	options map[string]strictyaml.Value
}

// Timeouts is the timeouts section.
type Timeouts struct {
	Boot    Duration `json:"boot"`
	Window  Duration `json:"window"`
	Recover Duration `json:"recover"`
	Oracle  Duration `json:"oracle"`
}

// Require is the require section.
type Require struct {
	WindowWrites int      `json:"window_writes"`
	WindowReads  int      `json:"window_reads"`
	FaultedWork  bool     `json:"faulted_work"`
	EachOp       int      `json:"each_op"`
	FinalReads   int      `json:"final_reads"`
	Recovery     Duration `json:"recovery"`
	// Assertions are the messages of those that must appear.
	Assertions []string `json:"assertions"`
}

// Duration is written with its unit.
type Duration time.Duration

// D returns the duration as the standard library's.
func (d Duration) D() time.Duration { return time.Duration(d) }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.D().String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := spec.Duration(string(text))
	*d = Duration(parsed)
	return err
}

// defaults are those of version 1, and may never change. The ones that depend
// on other settings are in complete.
func (p *Project) defaults() *Profile {
	return &Profile{
		Workload: Workload{Type: "register", Clients: max(12, 2*len(p.Nodes)), Keys: 8, Timeout: Duration(500 * time.Millisecond), Rate: 1000},
		Timeouts: Timeouts{Boot: Duration(2 * time.Minute), Window: Duration(15 * time.Second), Recover: Duration(time.Minute), Oracle: Duration(time.Minute)},
		Require:  Require{WindowWrites: 1, WindowReads: 1, EachOp: 1, FinalReads: 1},
		Schedule: Schedule{Worlds: 3, Duration: Duration(4 * time.Second), Budget: Duration(10 * time.Minute)},
	}
}

// sections are those that a profile may override, still undecoded.
type sections struct {
	Client   strictyaml.Value `json:"client"`
	Workload strictyaml.Value `json:"workload"`
	Oracles  strictyaml.Value `json:"oracles"`
	Timeouts strictyaml.Value `json:"timeouts"`
	Require  strictyaml.Value `json:"require"`
	Promises strictyaml.Value `json:"promises"`
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (p *Project) loadProfile(e strictyaml.Entry, top sections) (*Profile, error) {
	var own sections
	var rest struct {
		Faults   strictyaml.Value `json:"faults"`
		Scenario strictyaml.Value `json:"scenario"`
	}
	schedule := p.defaults().Schedule
	if err := e.Value.Decode(&own, &schedule, &rest); err != nil {
		return nil, err
	}
	profile, err := p.resolve(e.Key.Text(), top, own)
	if err != nil {
		return nil, err
	}
	profile.Schedule = schedule
	switch {
	case rest.Scenario.Present() && rest.Faults.Present():
		err = rest.Scenario.Errorf("the profile %s has both faults and a scenario", profile.Name).Try("keep one: a scenario injects its own faults")
	case rest.Scenario.Present():
		profile.Scenario, err = p.loadScenario(rest.Scenario)
	case rest.Faults.IsNull():
		err = e.Key.Errorf("the profile %s has no faults", profile.Name).Try(`list some, name a scenario, or say "faults: []" to have none on purpose`)
	default:
		profile.Faults, err = loadFaults(rest.Faults)
	}
	if err != nil {
		return nil, err
	}
	for _, f := range profile.Faults {
		if e.Value.Find("duration").Present() && f.End > profile.Duration.D() {
			return nil, f.Errorf("it ends after the load, which lasts %s", profile.Duration.D()).Try("raise duration, or leave it out")
		}
	}
	if !e.Value.Find("duration").Present() {
		profile.Duration = profile.Duration.spanning(profile.Faults)
	}
	for name := range profile.Env {
		if !variableName.MatchString(name) {
			return nil, e.Value.Find("env", name).Errorf("%q cannot name a variable", name)
		}
	}
	return profile, p.checkBounds(profile)
}

// WithFaults returns the profile with other faults in place of its own or its scenario, and a load that spans them.
func (p Profile) WithFaults(faults []plan.Fault) *Profile {
	p.Faults, p.Scenario, p.Duration = sorted(faults), nil, p.Duration.spanning(faults)
	return &p
}

// spanning lengthens a load to last a second beyond the faults.
func (d Duration) spanning(faults []plan.Fault) Duration {
	for _, f := range faults {
		d = max(d, Duration(f.End+time.Second))
	}
	return d
}

// setting finds where a profile's setting is written: in the profile, or else at the top.
func (p *Project) setting(profile *Profile, path ...string) strictyaml.Value {
	if own := p.Source.Find("profiles", profile.Name).Find(path...); own.Present() {
		return own
	}
	return p.At(path...)
}

// bound is the range of a setting that is a number.
type bound struct {
	path             []string
	value, low, high int
	why              string
}

func (p *Project) clientsBound(profile *Profile) bound {
	least := 2 * len(p.Nodes)
	return bound{
		[]string{"workload", "clients"}, profile.Workload.Clients, least, max(1000, least),
		": each node needs a reader and a writer",
	}
}

func (p *Project) checkWithin(profile *Profile, bounds ...bound) error {
	for _, b := range bounds {
		if (b.value < b.low || b.value > b.high) && (len(b.path) == 1 || !profile.Driven()) {
			return p.setting(profile, b.path...).
				Errorf("%s is %d, and must be from %d to %d%s", b.path[len(b.path)-1], b.value, b.low, b.high, b.why)
		}
	}
	return nil
}

func (p *Project) checkBounds(profile *Profile) error {
	const many = 1_000_000
	w, need := profile.Workload, profile.Require
	if err := p.checkWithin(profile, []bound{
		{[]string{"worlds"}, profile.Worlds, 1, MaxWorlds, ""},
		p.clientsBound(profile),
		{[]string{"workload", "keys"}, w.Keys, 1, 10_000, ""},
		{[]string{"workload", "rate"}, w.Rate, 0, many, ""},
		{[]string{"require", "window_writes"}, need.WindowWrites, 0, many, ""},
		{[]string{"require", "window_reads"}, need.WindowReads, 0, many, ""},
		{[]string{"require", "each_op"}, need.EachOp, 1, many, ""},
		{[]string{"require", "final_reads"}, need.FinalReads, 1, many, ""},
	}...); err != nil {
		return err
	}
	t := profile.Timeouts
	for _, d := range []struct {
		path  []string
		value Duration
	}{
		{[]string{"duration"}, profile.Duration}, {[]string{"budget"}, profile.Budget}, {[]string{"workload", "timeout"}, w.Timeout},
		{[]string{"timeouts", "boot"}, t.Boot}, {[]string{"timeouts", "window"}, t.Window},
		{[]string{"timeouts", "recover"}, t.Recover}, {[]string{"timeouts", "oracle"}, t.Oracle},
	} {
		if d.value.D() < time.Millisecond {
			return p.setting(profile, d.path...).Errorf("%s must be at least 1ms", d.path[len(d.path)-1])
		}
	}
	if promised := p.setting(profile, "require").Find("recovery"); promised.Present() && need.Recovery == 0 {
		return promised.Errorf("recovery must be more than 0s; leave it out to promise nothing")
	}
	return nil
}
