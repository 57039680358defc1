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
	"github.com/thesis/thesis/internal/workload/listappend"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/internal/workload/set"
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

// Do sends one request.
func Do(t *testing.T, c client.Client, op workload.Operation, key, value string) client.Reply {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	req := op.On(key, nil)
	if value != "" {
		req.Value = json.RawMessage(value)
	}
	return c.Do(ctx, req)
}

// Must returns the value of an operation that has to succeed.
func Must(t *testing.T, c client.Client, op workload.Operation, key, value string) string {
	t.Helper()
	reply := Do(t, c, op, key, value)
	require.Equal(t, oracle.Ok, reply.Type, reply.Error)
	return string(reply.Value)
}

// BehavesAsRegister checks a client against a healthy system.
func BehavesAsRegister(t *testing.T, c client.Client) {
	t.Helper()
	require.Equal(t, "null", Must(t, c, register.Read, "k0", ""))
	require.Equal(t, client.Refused(client.ErrMismatch), Do(t, c, register.CAS, "k0", "[1,2]"))
	Must(t, c, register.Write, "k0", "3")
	require.Equal(t, client.Refused(client.ErrMismatch), Do(t, c, register.CAS, "k0", "[1,4]"))
	require.Equal(t, "3", Must(t, c, register.Read, "k0", ""))
	Must(t, c, register.CAS, "k0", "[3,5]")
	require.Equal(t, "5", Must(t, c, register.Read, "k0", ""))
	require.Equal(t, "null", Must(t, c, register.Read, "k1", ""))
}

// BehavesInEveryWorkload checks a type of client against a healthy leader.
func BehavesInEveryWorkload(t *testing.T, kind client.Type, options string, e client.Endpoint) {
	t.Helper()
	ready := func(name string) client.Client {
		e.Workload = name
		c := Open(t, kind, options, e)
		if p, ok := c.(client.Preparer); ok {
			require.NoError(t, p.Setup(t.Context()))
		}
		return c
	}
	BehavesAsRegister(t, ready(register.Type.Name))

	c := ready(set.Type.Name)
	require.Equal(t, "[]", Must(t, c, set.Read, "s1", ""))
	Must(t, c, set.Add, "s1", "1")
	Must(t, c, set.Add, "s1", "2")
	Must(t, c, set.Add, "s11", "3")
	require.Contains(t, []string{"[1,2]", "[2,1]"}, Must(t, c, set.Read, "s1", ""))

	c = ready(listappend.Type.Name)
	require.Equal(t, `[["r","a",[]],["append","a",2],["append","a",1],["r","a",[2,1]]]`,
		Must(t, c, listappend.Txn, "", `[["r","a",null],["append","a",2],["append","a",1],["r","a",null]]`))
	require.Equal(t, `[["append","a",3],["r","a",[2,1,3]],["r","b",[]]]`, Must(t, c, listappend.Txn, "", `[["append","a",3],["r","a",null],["r","b",null]]`))

	role, err := c.Role(t.Context())
	require.NoError(t, err)
	require.Equal(t, client.Leader, role)
}
