package redis

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/client/clienttest"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/bank"
	"github.com/thesis/thesis/internal/workload/listappend"
	"github.com/thesis/thesis/internal/workload/lock"
	"github.com/thesis/thesis/internal/workload/queue"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/internal/workload/set"
	"github.com/thesis/thesis/pkg/oracle"
)

func startRedis(t *testing.T, args ...string) string {
	t.Helper()
	address := clienttest.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	clienttest.Serve(t, address, exec.Command("redis-server", append([]string{"--bind", "127.0.0.1", "--port", port, "--dir", t.TempDir(), "--save", ""}, args...)...))
	return address
}

func TestRedis(t *testing.T) {
	t.Parallel()
	address := startRedis(t, "--requirepass", "sesame")
	e := client.Endpoint{Address: address, Secrets: map[string]string{"P": "sesame"}}
	const options = `{"password": {"env": "P"}}`
	clienttest.BehavesInEveryWorkload(t, Type, options, e)
	require.Equal(t, oracle.Fail, clienttest.Do(t, clienttest.Open(t, Type, `{"password": "wrong"}`, e), register.Write, "k0", "1").Type)

	var sent atomic.Int64
	e.Dial = clienttest.LoseReply("4711", &sent)
	c := clienttest.Open(t, Type, options, e)
	require.Equal(t, oracle.Info, clienttest.Do(t, c, register.Write, "lost", "4711").Type)
	require.Equal(t, oracle.Info, clienttest.Do(t, c, listappend.Txn, "", `[["append","lost-list",4711]]`).Type)
	require.EqualValues(t, 2, sent.Load())
	require.Equal(t, "4711", clienttest.Must(t, c, register.Read, "lost", ""))
	// Redis applies the first step although the second fails.
	require.Equal(t, oracle.Info, clienttest.Do(t, c, listappend.Txn, "", `[["append","half",1],["append","lost",2]]`).Type)
}

func TestRedisReplicaRefuses(t *testing.T) {
	t.Parallel()
	host, port, _ := net.SplitHostPort(clienttest.FreeAddress(t))
	c := clienttest.Open(t, Type, `{}`, client.Endpoint{Address: startRedis(t, "--replicaof", host, port)})
	require.Equal(t, oracle.Fail, clienttest.Do(t, c, register.Write, "k0", "1").Type)
	require.Equal(t, oracle.Fail, clienttest.Do(t, c, listappend.Txn, "", `[["append","k1",1]]`).Type)
	for _, req := range clienttest.Writes {
		// These two scripts find nothing to change, and so Redis has nothing to refuse.
		if req.Operation != bank.Transfer && req.Operation != lock.Release {
			reply := clienttest.Send(t, c, req)
			assert.Equal(t, oracle.Fail, reply.Type, req.F)
			assert.Contains(t, reply.Error, "READONLY", req.F)
		}
	}
	role, err := c.Role(t.Context())
	require.NoError(t, err)
	require.Equal(t, client.Follower, role)
}

func TestRedisWriteWithoutItsReplicasIsUnknown(t *testing.T) {
	t.Parallel()
	var sent atomic.Int64
	ctx, timeOut := context.WithCancel(t.Context())
	c := clienttest.Open(t, Type, `{"wait": 1}`, client.Endpoint{Address: startRedis(t), Dial: clienttest.LoseReply("WAIT", &sent)})
	go func() {
		for sent.Load() == 0 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		timeOut()
	}()
	require.Equal(t, client.Unknown("timeout"), c.Do(ctx, register.Write.On("k0", json.RawMessage("1"))))
	require.Equal(t, "1", clienttest.Must(t, c, register.Read, "k0", ""))
}

func TestRedisWaitsForReplicasAfterEachWriteAndNothingElse(t *testing.T) {
	t.Parallel()
	e := client.Endpoint{Address: startRedis(t, "--rename-command", "WAIT", "")}
	c := clienttest.Open(t, Type, `{"wait": 1}`, e)
	for _, req := range clienttest.Writes {
		reply := clienttest.Send(t, c, req)
		assert.Equal(t, oracle.Info, reply.Type, req.F)
		assert.Contains(t, reply.Error, "written, but WAIT", req.F)
	}
	assert.Equal(t, "[4,6]", clienttest.Must(t, c, bank.Read, "", ""))
	assert.Equal(t, "null", clienttest.Must(t, c, queue.Dequeue, "wq", ""))
	assert.Equal(t, client.Refused(workload.Insufficient),
		clienttest.Do(t, c, bank.Transfer, "", `{"to":1,"amount":5}`))
	assert.Equal(t, oracle.Info, clienttest.DoAs(t, c, lock.Acquire, "wl", "a").Type)
	assert.Equal(t, client.Refused(workload.Held), clienttest.DoAs(t, c, lock.Acquire, "wl", "b"))
}

func TestRedisRedirectsEachWrite(t *testing.T) {
	t.Parallel()
	replies := map[string]string{"hello": "-ERR unknown command\r\n", "ping": "+PONG\r\n"}
	for _, command := range []string{"eval", "INCRBY", "incr", "SET", "xadd", "lpush", "rpop"} {
		replies[command] = "-MOVED 7 n2:6379\r\n"
	}
	c := clienttest.Open(t, Type, `{}`, clienttest.Saying(replies, ""))
	for _, req := range clienttest.Writes {
		assert.Equal(t, client.Redirected("n2:6379", "MOVED 7 n2:6379"), clienttest.Send(t, c, req), req.F)
	}
}

func TestRedisErrors(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]client.Reply{
		"MOVED 7 n2:6379": client.Redirected("n2:6379", "MOVED 7 n2:6379"),
		"LOADING wait":    client.Refused("LOADING wait"),
		"ERR who knows":   client.Unknown("ERR who knows"),
	} {
		c := clienttest.Open(t, Type, `{}`, client.Endpoint{Address: "n1:6379", Dial: func(context.Context, string) (net.Conn, error) {
			near, far := net.Pipe()
			go func() {
				replies := map[string]string{"hello": "-ERR unknown command", "ping": "+PONG", "set": "-" + answer}
				for lines := bufio.NewScanner(far); lines.Scan(); {
					if reply, ok := replies[lines.Text()]; ok {
						_, _ = io.WriteString(far, reply+"\r\n")
					}
				}
			}()
			return near, nil
		}})
		require.Equal(t, want, clienttest.Do(t, c, register.Write, "k0", "1"))
	}
}

func TestRedisUserNeedsNoPassword(t *testing.T) {
	t.Parallel()
	e := client.Endpoint{Address: startRedis(t, "--user", "reader", "on", "nopass", "~*", "+ping")}
	require.Contains(t, clienttest.Do(t, clienttest.Open(t, Type, `{"user": "reader"}`, e), register.Write, "k0", "1").Error, "NOPERM")
}

func TestRedisTellsGarbageFromAnError(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		op              workload.Operation
		command, answer string
		garbage         bool
	}{
		{register.Read, "get", "*1\r\n:7\r\n", true},
		{register.Read, "get", "nonsense\r\n", true},
		{register.Read, "get", "-WRONGTYPE the key holds a hash\r\n", true},
		{register.Write, "set", "+QUEUED\r\n", true},
		{register.Write, "set", "$-1\r\n", true},
		{set.Read, "smembers", ":7\r\n", true},
		{set.Read, "smembers", "*-1\r\n", true},
		{register.Read, "get", "-ERR busy\r\n", false},
		{register.Read, "get", "$5\r\n12", false},
	} {
		e := clienttest.Saying(map[string]string{"hello": "-ERR unknown command\r\n", "ping": "+PONG\r\n", c.command: c.answer}, c.command)
		reply := clienttest.Do(t, clienttest.Open(t, Type, `{}`, e), c.op, "k0", "1")
		assert.Equal(t, c.garbage, reply.Malformed, "%q: %s", c.answer, reply.Error)
		assert.Equal(t, !c.garbage, reply.Type == oracle.Fail, "%q", c.answer)
	}
}
