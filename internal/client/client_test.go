package client

import (
	"context"
	"encoding/json"
	"net"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// patience bounds a wait that should end at once.
const patience = time.Minute

func dialLoopback(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// open makes a client of a type, from its options as JSON.
func open(t *testing.T, kind, options string, e Endpoint) Client {
	t.Helper()
	o, err := OptionsOf(schema.Client{Type: kind, Options: json.RawMessage(options)})
	require.NoError(t, err)
	if e.Dial == nil {
		e.Dial = dialLoopback
	}
	c, err := o.Open(e)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func do(t *testing.T, c Client, f, key, value string) Reply {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	req := Request{F: f, Key: key}
	if value != "" {
		req.Value = json.RawMessage(value)
	}
	return c.Do(ctx, req)
}

// must returns the value of an operation that has to succeed.
func must(t *testing.T, c Client, f, key, value string) string {
	t.Helper()
	reply := do(t, c, f, key, value)
	require.Equal(t, oracle.Ok, reply.Type, reply.Error)
	return string(reply.Value)
}

func freeAddress(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, l.Close())
	return l.Addr().String()
}

// serve runs a server until the test ends, and returns once it listens.
func serve(t *testing.T, address string, cmd *exec.Cmd) {
	t.Helper()
	testenv.NeedProgram(t, cmd.Args[0])
	log := &child.Buffer{Limit: 1 << 16}
	cmd.Stdout, cmd.Stderr = log, log
	wait, err := child.Start(cmd)
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		if _ = wait(); t.Failed() {
			t.Logf("%s", log.Bytes())
		}
	})
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}, patience, 10*time.Millisecond)
}

// behavesAsRegister checks a client against a healthy system.
func behavesAsRegister(t *testing.T, c Client) {
	t.Helper()
	require.Equal(t, "null", must(t, c, "read", "k0", ""))
	require.Equal(t, refused(ErrMismatch), do(t, c, "cas", "k0", "[1,2]"))
	must(t, c, "write", "k0", "3")
	require.Equal(t, refused(ErrMismatch), do(t, c, "cas", "k0", "[1,4]"))
	require.Equal(t, "3", must(t, c, "read", "k0", ""))
	must(t, c, "cas", "k0", "[3,5]")
	require.Equal(t, "5", must(t, c, "read", "k0", ""))
	require.Equal(t, "null", must(t, c, "read", "k1", ""))
}

// behavesInEveryWorkload checks a type of client against a healthy leader.
func behavesInEveryWorkload(t *testing.T, kind, options string, e Endpoint) {
	t.Helper()
	ready := func(workload string) Client {
		e.Workload = workload
		c := open(t, kind, options, e)
		if p, ok := c.(Preparer); ok {
			require.NoError(t, p.Setup(t.Context()))
		}
		return c
	}
	behavesAsRegister(t, ready(Register))

	c := ready(Set)
	require.Equal(t, "[]", must(t, c, "read", "s1", ""))
	must(t, c, "add", "s1", "1")
	must(t, c, "add", "s1", "2")
	must(t, c, "add", "s11", "3")
	require.Contains(t, []string{"[1,2]", "[2,1]"}, must(t, c, "read", "s1", ""))

	c = ready(ListAppend)
	require.Equal(t, `[["r","a",[]],["append","a",2],["append","a",1],["r","a",[2,1]]]`,
		must(t, c, FTxn, "", `[["r","a",null],["append","a",2],["append","a",1],["r","a",null]]`))
	require.Equal(t, `[["append","a",3],["r","a",[2,1,3]],["r","b",[]]]`, must(t, c, FTxn, "", `[["append","a",3],["r","a",null],["r","b",null]]`))

	role, err := c.Role(t.Context())
	require.NoError(t, err)
	require.Equal(t, Leader, role)
}

func TestUnknownType(t *testing.T) {
	_, err := Defaults("htp")
	require.ErrorContains(t, err, `"http"`)
}
