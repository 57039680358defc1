// Package wire is what a runner and its agent say to each other. The runner
// sends one Spec, and closes the agent's input to stop it. The agent answers
// with frames. Each says what it holds and how long it is, so nothing that a
// node prints can pose as a record, and the last one counts the others, so a
// stream that was cut off cannot pose as a whole one.
package wire

import (
	"slices"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// AgentName is the name under which the thesis binary is the agent.
const AgentName = "thesis-agent"

// Spec is all that an agent needs to run one world.
type Spec struct {
	World   schema.World
	System  system.System
	Backend string
	// NodesUnlisted says that the project lists no nodes, so that the World's only stand for its services.
	NodesUnlisted bool
	// Attempt names the run, and Name the world within it.
	Attempt, Name string
	// Scratch is an empty host folder for the embedded backend to mount over.
	Scratch string
	// Secrets holds the value of each variable that the client's options name.
	Secrets map[string]string
	Client  Client
	// HostChecks, if any, are made in place of a world, and answered in plain JSON: see package hostcheck.
	HostChecks []string
}

// Client holds the bytes that the lock hashed of what a client names.
type Client struct {
	// Files holds its certificates and keys.
	Files map[string][]byte
	// Dir is a host folder with copies of the project's locked files, and Program
	// the copy of an exec client's program, if that is from outside the project.
	Dir, Program string
	Commands     []Command
	// Placeholders lists the empty files that Commands see in place of those that are not locked, and Partial the
	// folders with too many to show.
	Placeholders, Partial []string
}

// Command is what a command from the project runs, and what it sees.
type Command struct {
	// Name is the world's for it, and StandIn names the service that stands for it in the system.
	Name, StandIn string
	Program, Dir  string
	Env           []string
	Mounts        []system.Mount
}

// TakeService removes a stand-in from the system.
func (s *Spec) TakeService(name string) (svc system.Service, found bool) {
	at := slices.Index(s.System.Names(), name)
	if at < 0 {
		return svc, false
	}
	svc = s.System.Services[at]
	s.System.Services = slices.Delete(s.System.Services, at, at+1)
	return svc, true
}

// A frame is a header (its kind, then its payload's length) and a payload.
const (
	kindRecord   = 'r' // a line of the history
	kindEvent    = 'e' // an oracle.Event, timed from the agent's start
	kindLog      = 'l' // a time, the length of a log's name, the name, then raw bytes
	kindTrailer  = 't' // a tally
	kindOverflow = 'o' // in the trailer's place, the schema.Reason for which the rest was given up

	headerSize = 5
	maxPayload = 16 << 20
)

// tally counts the frames and payload bytes before the trailer.
type tally struct {
	Frames, Bytes int64
}

func (t *tally) add(payload int) {
	t.Frames++
	t.Bytes += int64(payload)
}
