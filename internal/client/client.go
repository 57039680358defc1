// Package client is the contract of a client, which knows how to ask one kind of
// system. A client sends one request at a time and never sends it twice; thesis
// chooses the operations, keeps the clock and writes the history. Each client is a
// folder below this one, and a line in package all.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/thesis/thesis/internal/workload"
)

// Type is one type of client.
type Type struct {
	Name string
	// Defaults returns its default options, which are frozen.
	Defaults func() Options
	// Product, if it has Names, lets thesis init propose this client for a Compose file.
	Product Product
	// Native marks a client that speaks a store's own protocol, so that thesis knows how the data is
	// kept: a write is done by the time it is acknowledged, and a set holds an element once.
	Native bool
}

// Product is how a system is recognised in a Compose file.
type Product struct {
	// Names is a regular expression for the names of its programs and images.
	Names string
	// Port is where its clients usually connect.
	Port int
	// Supporting marks one that is usually there for another system's sake.
	Supporting bool
}

// Options configure one type of client. They are a struct, which thesis.yaml
// and world.thesis fill by its JSON names. It may embed Secured or Program.
type Options interface {
	// Validate refuses options that cannot work.
	Validate() error
	// Serves reports whether the client has a handler for an operation. A workload
	// that needs any other is refused before a world boots.
	Serves(workload.Operation) bool
	Roles() Roles
	// Open makes a client. It does not wait for a connection.
	Open(Endpoint) (Client, error)
}

// CheckServes refuses the first of some operations that a client has no handler for.
func CheckServes(o Options, operations []workload.Operation) error {
	for _, op := range operations {
		if !o.Serves(op) {
			return fmt.Errorf("cannot send the %s workload's %s", op.Workload, op.F)
		}
	}
	return nil
}

// Roles says what a client's role query is worth.
type Roles int

const (
	// NoRoles means that it has none.
	NoRoles Roles = iota
	// UnsureRoles means that it may answer that it cannot tell.
	UnsureRoles
	// OwnRoles means that each node tells its own, so that unrelated nodes may all lead.
	OwnRoles
	// OneLeader means that the nodes are expected to agree on one leader.
	OneLeader
)

// The roles.
const (
	Leader   = "leader"
	Follower = "follower"
)

// Client talks to one node.
type Client interface {
	// Do returns by the time that ctx ends.
	Do(context.Context, workload.Request) Reply
	// Role asks the node whether it is the Leader or a Follower.
	Role(context.Context) (string, error)
	Close()
}

// RoleQuoter is a Client that takes any answer but a leader's for a follower's, and so may take an error for one.
type RoleQuoter interface {
	// RoleAnswer returns the last answer to its role query.
	RoleAnswer() string
}

// Preparer is a Client whose system needs something, such as tables, before the load.
type Preparer interface {
	// Setup is tried until it succeeds at one node, so it must bear repeating.
	Setup(context.Context) error
}

// Locator is a Client that may have a registry to tell it where the leader is.
type Locator interface {
	// Locate returns the leader's address, or "" if there is no registry.
	Locate(context.Context) (string, error)
}

// LeaderBound is Options some of which matter only on RouteLeader.
type LeaderBound interface {
	// NeedsLeaderRoute says what another route would ignore, if anything.
	NeedsLeaderRoute() error
}

// Retrier is Options by which some operations are sent again after an unknown outcome, with the same ID.
// The user has promised that the system then applies them at most once.
type Retrier interface {
	// Retries says how many times.
	Retries(workload.Operation) int
}

// RouteLeader is the route that follows the leader.
const RouteLeader = "leader"

// Endpoint is the node that a client talks to, and its way there.
type Endpoint struct {
	// Address is host:port, by the service's name.
	Address string
	// Nodes holds the address of every node.
	Nodes []string
	// Workload is the type of the workload, for a setup that depends on it.
	Workload string
	// WorkloadOptions holds those of its options that are not at their defaults, as a JSON object, or nil.
	WorkloadOptions json.RawMessage
	// Dial connects, from the client's own address, to a name or address in the world.
	Dial    func(ctx context.Context, address string) (net.Conn, error)
	Secrets map[string]string
	// Files holds the locked bytes of each file in TLSFiles.
	Files map[string][]byte
	// Run runs an exec client's program, at the client's own address, until it
	// or ctx ends. Its error says how it ended.
	Run func(ctx context.Context, env []string, stdin io.Reader, stdout io.Writer) error
}

// MaxAnswer is the most bytes that a client reads of one answer.
const MaxAnswer = 1 << 20

// With returns the type's options as a world stores them, laid over its defaults.
func (t Type) With(stored json.RawMessage) (Options, error) {
	options := t.Defaults()
	if stored != nil {
		// encoding/json would merge a list's items into those of its default.
		if err := errors.Join(json.Unmarshal(withoutLists(stored), options), json.Unmarshal(stored, options)); err != nil {
			return nil, err
		}
	}
	return options, options.Validate()
}

// withoutLists returns a JSON object with null in place of each list, at any depth.
func withoutLists(value json.RawMessage) json.RawMessage {
	var members map[string]json.RawMessage
	if json.Unmarshal(value, &members) != nil {
		if value[0] == '[' {
			return Null
		}
		return value
	}
	for name, member := range members {
		members[name] = withoutLists(member)
	}
	value, _ = json.Marshal(members)
	return value
}
