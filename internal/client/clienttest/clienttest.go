// Package clienttest holds what the tests of all clients share.
package clienttest

import (
	"context"
	"encoding/json"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// Patience bounds a wait that should end at once.
const Patience = time.Minute

func dialLoopback(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// Open makes a client of a type, from its options as JSON.
func Open(t *testing.T, kind client.Type, options string, e client.Endpoint) client.Client {
	t.Helper()
	o, err := kind.With(json.RawMessage(options))
	require.NoError(t, err)
	if e.Dial == nil {
		e.Dial = dialLoopback
	}
	c, err := o.Open(e)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// Ready is Open for a client that has been set up.
func Ready(t *testing.T, kind client.Type, options string, e client.Endpoint) client.Client {
	t.Helper()
	c := Open(t, kind, options, e)
	if p, ok := c.(client.Preparer); ok {
		require.NoError(t, p.Setup(t.Context()))
	}
	return c
}

// Do sends one request.
func Do(t *testing.T, c client.Client, op workload.Operation, key, value string) client.Reply {
	t.Helper()
	req := op.On(key, nil)
	if value != "" {
		req.Value = json.RawMessage(value)
	}
	return Send(t, c, req)
}

// DoAs sends one request for the owner of a lock.
func DoAs(t *testing.T, c client.Client, op workload.Operation, key, owner string) client.Reply {
	t.Helper()
	return Send(t, c, workload.Request{Operation: op, Key: key, Owner: owner})
}

// Send sends a request that is already made.
func Send(t *testing.T, c client.Client, req workload.Request) client.Reply {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	return c.Do(ctx, req)
}

// Must returns the value of an operation that has to succeed.
func Must(t *testing.T, c client.Client, op workload.Operation, key, value string) string {
	t.Helper()
	reply := Do(t, c, op, key, value)
	require.Equal(t, oracle.Ok, reply.Type, reply.Error)
	return string(reply.Value)
}
