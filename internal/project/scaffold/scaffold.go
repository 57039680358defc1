// Package scaffold starts a project: from an example, or by a proposal for Compose
// files that were written for something else. It says what it guessed.
package scaffold

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/thesis/thesis/internal/client"
	clients "github.com/thesis/thesis/internal/client/all"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/compose"
)

// OverrideFile holds what thesis needs to know, so that the user's own files stay as they are.
const OverrideFile = "compose.thesis.yaml"

// unknownPort stands in when nothing hints at a port.
const unknownPort = 8080

// Proposal is a project that is not yet written.
type Proposal struct {
	// Files maps paths in the project folder to their text.
	Files map[string][]byte
	// Nodes are as in thesis.yaml.
	Nodes  []string
	Client string
	// Port is 0 if each node has its own.
	Port int
	// Review lists the guesses that a person should check, as sentences.
	Review []string
}

// draft is what the templates read.
type draft struct {
	Proposal
	Compose, Profiles, LeaveOut []string
	Groups                      map[string][]string
	Marks                       []marks
	// Target is what the first faults strike.
	Target string
}

// marks is the x-thesis proposed for one service.
type marks struct {
	Service         string
	Job, Supervisor bool
	Binds           map[string]string
}

// Propose reads the Compose files that compose.Find finds in dir, an absolute path.
func Propose(ctx context.Context, dir string) (Proposal, error) {
	d := draft{Compose: compose.Find(dir), Groups: map[string][]string{}}
	_, err := os.Lstat(filepath.Join(dir, OverrideFile))
	hasOverride := err == nil && d.Compose != nil
	if hasOverride {
		d.Compose = append(d.Compose, OverrideFile)
	}
	survey, err := compose.Look(ctx, compose.Options{Dir: dir, Files: d.Compose})
	if err != nil {
		return Proposal{}, err
	}
	d.Profiles = survey.Profiles
	if len(survey.Dormant) > 0 {
		d.review("%s will not run: compose_profiles enables a service that has a Compose profile", strings.Join(survey.Dormant, ", "))
	}
	kept := d.leaveOut(survey.Services)
	lasting := slices.DeleteFunc(slices.Clone(kept), isJob)
	if len(lasting) == 0 {
		lasting = kept
	}
	all := families(lasting)
	d.chooseNodes(all[0])
	d.group(all[1:], survey.Services)
	d.Files = map[string][]byte{}
	d.ignoreEvidence(dir)
	if !hasOverride {
		d.mark(kept, all[0])
	}
	if len(d.Marks) > 0 {
		d.Compose = append(d.Compose, OverrideFile)
		err = d.render(OverrideFile)
	}
	return d.Proposal, cmp.Or(err, d.render("thesis.yaml"))
}

func (d *draft) review(format string, args ...any) {
	d.Review = append(d.Review, fmt.Sprintf(format, args...))
}

// ignoreEvidence keeps runs out of git and out of images, without editing a file that is there.
func (d *draft) ignoreEvidence(dir string) {
	for name, text := range map[string]string{project.StateDir + "/.gitignore": "runs/\n", ".dockerignore": project.StateDir + "\n"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err != nil {
			d.Files[name] = []byte(text)
		}
	}
	if text, err := os.ReadFile(filepath.Join(dir, ".dockerignore")); err == nil && !strings.Contains(string(text), project.StateDir) {
		d.review("add %s to .dockerignore, to keep evidence out of the images that you build yourself", project.StateDir)
	}
}

// leaveOut returns the services that are to run.
func (d *draft) leaveOut(all []compose.Surveyed) (kept []compose.Surveyed) {
	for _, svc := range all {
		if isOnlooker(svc, all) {
			d.LeaveOut = append(d.LeaveOut, svc.Name)
		} else {
			kept = append(kept, svc)
		}
	}
	if kept == nil {
		d.LeaveOut = nil
		return all
	}
	if d.LeaveOut != nil {
		d.review("leave_out has the services that seem only to watch: %s", strings.Join(d.LeaveOut, ", "))
	}
	return kept
}

func (d *draft) chooseNodes(nodes family) {
	var ports []int
	for _, svc := range nodes.members {
		port := portOf(svc, nodes.port)
		for range svc.Replicas {
			ports = append(ports, port)
		}
	}
	// Often only one node publishes the port that all of them use.
	known := cmp.Or(ports...)
	if known == 0 {
		known = unknownPort
		d.review("nothing names the nodes' port: correct client.port")
	}
	for i := range ports {
		ports[i] = cmp.Or(ports[i], known)
	}
	d.Nodes, d.Port = nodes.replicas(), known
	if slices.Min(ports) != slices.Max(ports) {
		d.Port = 0
		for i := range d.Nodes {
			d.Nodes[i] += ":" + strconv.Itoa(ports[i])
		}
	}
	d.Client = nodes.name
	kind, err := clients.Lookup(d.Client)
	if err != nil {
		d.Client = "http"
		if nodes.name == "" {
			d.review("the client's requests are only an example: make them your system's")
		} else {
			d.review("thesis has no client for %s: the http client in thesis.yaml is only an example", nodes.name)
		}
	}
	switch {
	case len(d.Nodes) < 3:
		d.Target = "any(1)"
	case err == nil && kind.Defaults().Roles() == client.OneLeader:
		d.Target = "role:leader"
	default:
		d.Target = "minority"
	}
}

// group names each other set of like services, so that faults can strike it.
func (d *draft) group(others []family, services []compose.Surveyed) {
	for _, f := range others {
		name := cmp.Or(f.name, strings.TrimRight(f.members[0].Name, "0123456789-_.")) + "s"
		taken := slices.ContainsFunc(services, func(svc compose.Surveyed) bool { return svc.Name == name })
		if len(f.replicas()) > 1 && !taken && d.Groups[name] == nil {
			d.Groups[name] = f.replicas()
		}
	}
}

func (d *draft) mark(services []compose.Surveyed, nodes family) {
	// A folder has one mark, however many services mount it.
	chosen := map[string]string{}
	for _, svc := range services {
		for _, folder := range svc.Unmarked {
			if holdsData(svc, folder) && chosen[folder.Source] != "seed" {
				chosen[folder.Source] = "fresh"
			} else {
				chosen[folder.Source] = "seed"
			}
		}
	}
	for _, svc := range services {
		isNode := slices.Contains(nodes.replicas(), svc.Replicas[0])
		m := marks{Service: svc.Name, Job: isJob(svc) && !svc.Job && !isNode, Binds: map[string]string{}}
		m.Supervisor = isNode && !svc.Supervisor && supervisors.MatchString(imageName(svc)+" "+svc.Name+" "+commandLine(svc))
		if m.Supervisor {
			d.review("%s takes %s for a supervisor, whose server may end without that being a crash", OverrideFile, svc.Name)
		}
		for _, folder := range svc.Unmarked {
			m.Binds[folder.Target] = chosen[folder.Source]
		}
		if m.Job {
			d.review("%s takes %s for a job, which must exit 0 before the test begins", OverrideFile, svc.Name)
		}
		if m.Job || m.Supervisor || len(m.Binds) > 0 {
			d.Marks = append(d.Marks, m)
		}
	}
	if len(chosen) > 0 {
		d.review("%s says which host folders start empty (fresh) and which as a copy (seed)", OverrideFile)
	}
}

//go:embed files.tmpl
var templates string

var plain = regexp.MustCompile(`^[a-zA-Z/][\w./:-]*\w$`)

// scalar quotes a text unless YAML is sure to read it as itself.
func scalar(text string) string {
	if plain.MatchString(text) && !slices.Contains([]string{"true", "false", "null", "yes", "no", "on", "off"}, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text)
}

func list(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = scalar(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func (d *draft) render(name string) error {
	all, err := template.New("").Funcs(template.FuncMap{"scalar": scalar, "list": list}).Parse(templates)
	if err != nil {
		return err
	}
	var text strings.Builder
	err = all.ExecuteTemplate(&text, name, d)
	d.Files[name] = []byte(text.String())
	return err
}
