// Package client knows how to ask each kind of system. A client sends one
// request at a time and never sends it twice; thesis chooses the operations,
// keeps the clock and writes the history.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"

	"github.com/thesis/thesis/internal/suggest"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// types gives the default options of each type of client. Defaults are frozen.
var types = map[string]func() Options{
	"etcd": defaultEtcd,
	"http": defaultHTTP,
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

// Endpoint is the node that a client talks to, and its way there.
type Endpoint struct {
	// Address is host:port, by the service's name.
	Address string
	// Dial connects, from the client's own address, to a name or address in the world.
	Dial    func(ctx context.Context, address string) (net.Conn, error)
	Secrets map[string]string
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
	Error string
	// Malformed marks an answer that does not fit the request. The world cannot PASS.
	Malformed bool
}

// ErrMismatch is the error of a cas that found another value.
const ErrMismatch = "mismatch"

var null = json.RawMessage("null")

func succeeded(value json.RawMessage) Reply { return Reply{Type: oracle.Ok, Value: value} }

// refused is only for a request that certainly was not applied, and never will be.
func refused(why any) Reply { return Reply{Type: oracle.Fail, Error: fmt.Sprint(why)} }

func unknown(why any) Reply { return Reply{Type: oracle.Info, Error: fmt.Sprint(why)} }

// Malformed is the reply for an answer that does not fit its request.
func Malformed(format string, args ...any) Reply {
	return Reply{Type: oracle.Info, Error: fmt.Sprintf(format, args...), Malformed: true}
}

// broke is the reply for an error after the request may have been sent.
func broke(ctx context.Context, req Request, why any) Reply {
	switch {
	case ctx.Err() != nil:
		return unknown("timeout")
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
