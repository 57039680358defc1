// Package client knows how to ask each kind of system. A client sends one
// request at a time and never sends it twice; thesis chooses the operations,
// keeps the clock and writes the history.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"

	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// types gives the default options of each type of client. Defaults are frozen.
var types = map[string]func() Options{
	"etcd":     defaultEtcd,
	"exec":     func() Options { return &Exec{} },
	"http":     defaultHTTP,
	"postgres": defaultPostgres,
	"redis":    func() Options { return &redisOptions{} },
}

// Options configure one type of client. They are a struct, which thesis.yaml
// and world.thesis fill by its JSON names.
type Options interface {
	// Validate refuses options that cannot work.
	Validate() error
	// Supports reports whether the client can send an operation, or FRole.
	Supports(workload, f string) bool
	// Open makes a client. It does not wait for a connection.
	Open(Endpoint) (Client, error)
}

// FRole stands for the role query, in Options.Supports.
const FRole = "role"

// The roles.
const (
	Leader   = "leader"
	Follower = "follower"
)

// Client talks to one node.
type Client interface {
	// Do returns by the time that ctx ends.
	Do(context.Context, Request) Reply
	// Role asks the node whether it is the Leader or a Follower.
	Role(context.Context) (string, error)
	Close()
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

// RouteLeader is the route that follows the leader.
const RouteLeader = "leader"

// Endpoint is the node that a client talks to, and its way there.
type Endpoint struct {
	// Address is host:port, by the service's name.
	Address string
	// Nodes holds the address of every node.
	Nodes []string
	// Workload is the type of the workload, which decides what a read means.
	Workload string
	// Dial connects, from the client's own address, to a name or address in the world.
	Dial    func(ctx context.Context, address string) (net.Conn, error)
	Secrets map[string]string
	// Files holds the locked bytes of each file in TLSFiles.
	Files map[string][]byte
	// Run runs an exec client's program, at the client's own address, until it
	// or ctx ends. Its error says how it ended.
	Run func(ctx context.Context, env []string, stdin io.Reader, stdout io.Writer) error
}

// Request is one operation.
type Request struct {
	F     string
	Key   string
	Value json.RawMessage
}

// Reply is how an operation ended. Its zero value is not a success.
type Reply struct {
	Type oracle.Type
	// Value is what a read returned, and null for no value yet.
	Value json.RawMessage
	// Error is not cut short, so that a secret in it can still be recognised.
	Error string
	// Redirect is, with a refusal, the host or address that the node said to ask.
	Redirect string
	// Malformed marks an answer that does not fit the request. The world cannot PASS.
	Malformed bool
}

// The errors that thesis itself understands.
const (
	// ErrMismatch: a cas found another value.
	ErrMismatch = "mismatch"
	// ErrConflict: a transaction was rolled back for the sake of another.
	ErrConflict = "conflict"
	// ErrUnsupported: the client has no such operation.
	ErrUnsupported = "unsupported"
)

// ProtocolError is an answer to a role query or a setup that does not fit it.
type ProtocolError string

func (e ProtocolError) Error() string { return string(e) }

var null = json.RawMessage("null")

func succeeded(value json.RawMessage) Reply { return Reply{Type: oracle.Ok, Value: value} }

// refused is only for a request that certainly was not applied, and never will be.
func refused(why any) Reply { return Reply{Type: oracle.Fail, Error: fmt.Sprint(why)} }

func unknown(why any) Reply { return Reply{Type: oracle.Info, Error: fmt.Sprint(why)} }

// Malformed is the reply for an answer that does not fit its request.
func Malformed(format string, args ...any) Reply {
	return Reply{Type: oracle.Info, Error: fmt.Sprintf(format, args...), Malformed: true}
}

func redirected(to string, why any) Reply {
	reply := refused(why)
	reply.Redirect = to
	return reply
}

// Unsent is the reply for an error that came before anything could take effect.
func Unsent(ctx context.Context, why any) Reply {
	if ctx.Err() != nil {
		return unknown("timeout")
	}
	return refused(why)
}

// broke is the reply for an error after the request may have been sent.
func broke(ctx context.Context, req Request, why any) Reply {
	switch _, garbage := why.(garbled); {
	case ctx.Err() != nil:
		return unknown("timeout")
	case garbage:
		return Malformed("%v", why)
	case req.F == "read":
		return refused(why)
	}
	return unknown(why)
}

// Defaults returns the default options of a type of client.
func Defaults(name string) (Options, error) {
	if defaults, ok := types[name]; ok {
		return defaults(), nil
	}
	return nil, fmt.Errorf("unknown client type %q%s", name, suggest.For(name, slices.Sorted(maps.Keys(types))))
}

// OptionsOf returns the options of a world's client.
func OptionsOf(c schema.Client) (Options, error) {
	options, err := Defaults(c.Type)
	if err == nil && c.Options != nil {
		// encoding/json would merge a list's items into those of its default.
		err = errors.Join(json.Unmarshal(withoutLists(c.Options), options), json.Unmarshal(c.Options, options))
	}
	if err != nil {
		return nil, err
	}
	return options, options.Validate()
}

// withoutLists returns a JSON object with null in place of each list, at any depth.
func withoutLists(value json.RawMessage) json.RawMessage {
	var members map[string]json.RawMessage
	if json.Unmarshal(value, &members) != nil {
		if value[0] == '[' {
			return null
		}
		return value
	}
	for name, member := range members {
		members[name] = withoutLists(member)
	}
	value, _ = json.Marshal(members)
	return value
}
