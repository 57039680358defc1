package client

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/thesis/thesis/internal/workload"
)

// Standing holds a node's role in each shard that it belongs to. A shard is a part of a system's keys that has a leader
// of its own. A system that tells of none is the one shard Whole.
type Standing map[string]string

// Whole is the shard of a system that has no others, and of a key that lies in no one shard.
const Whole = ""

// Sharded reports whether the node speaks of shards, though it may be in none.
func (s Standing) Sharded() bool { return s != nil && s[Whole] == "" }

// Role is Leader if the node leads any shard.
func (s Standing) Role() string {
	for _, role := range s {
		if role == Leader {
			return Leader
		}
	}
	return Follower
}

// Sharder is a Client whose system may have shards.
type Sharder interface {
	// Standing is the role query in full.
	Standing(context.Context) (Standing, error)
	// ShardOf is asked only once a node has spoken of shards.
	ShardOf(ctx context.Context, key string) (string, error)
}

// StandingOf asks any client's node for its roles.
func StandingOf(ctx context.Context, c Client) (Standing, error) {
	if sharder, ok := c.(Sharder); ok {
		return sharder.Standing(ctx)
	}
	role, err := c.Role(ctx)
	return Standing{Whole: role}, err
}

// Joiner is a Sharder whose nodes answer before they have taken their place in a shard.
type Joiner interface {
	// Joined says what the node still lacks for that. The load does not begin until it lacks nothing.
	Joined(context.Context) error
}

// Tagger is Options for a system that keeps keys together if they begin with the same tag, and has no transaction on others.
type Tagger interface {
	// Tag returns a different tag for each number.
	Tag(n int) string
}

// Visitor is a Client whose system may redirect a single request, which must then say that it was sent there.
type Visitor interface {
	// Visit is Do for the request of a Reply that had Once.
	Visit(context.Context, workload.Request) Reply
}

// shardName leaves the length out, since counting in a pattern would cost each start of thesis 6 ms.
var shardName = regexp.MustCompile(`^[\pL\pN\pP\pS]+$`)

// CheckShardName refuses a name that could not be shown as one word.
func CheckShardName(name string) error {
	if utf8.RuneCountInString(name) > 100 || !shardName.MatchString(name) {
		return ProtocolError(fmt.Sprintf("a shard's name is 1 to 100 visible characters with no space, and not %q", name))
	}
	return nil
}

// ShardNamed takes a JSON string or whole number for a shard's name, and null for Whole.
func ShardNamed(value json.RawMessage) (name string, err error) {
	switch text := string(value); {
	case text == "null":
		return Whole, nil
	case strings.Trim(text, "0123456789") == "":
		name = text
	case json.Unmarshal(value, &name) != nil:
		return "", ProtocolError(fmt.Sprintf("a shard is named by a string or a whole number, and not by %s", value))
	}
	return name, CheckShardName(name)
}
