package client

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
)

func startRedis(t *testing.T, args ...string) string {
	t.Helper()
	address := freeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	serve(t, address, exec.Command("redis-server", append([]string{"--bind", "127.0.0.1", "--port", port, "--dir", t.TempDir(), "--save", ""}, args...)...))
	return address
}

// loseReply returns a Dial whose connections break, once a text has been sent, in
// place of reading the reply. It counts how often the text was sent.
func loseReply(text string, sent *atomic.Int64) func(context.Context, string) (net.Conn, error) {
	return func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := dialLoopback(ctx, address)
		return &lossy{Conn: conn, text: text, sent: sent}, err
	}
}

type lossy struct {
	net.Conn
	text   string
	sent   *atomic.Int64
	broken atomic.Bool
}

func (l *lossy) Write(p []byte) (int, error) {
	if strings.Contains(string(p), l.text) {
		l.sent.Add(1)
		l.broken.Store(true)
	}
	return l.Conn.Write(p)
}

func (l *lossy) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	if l.broken.Load() {
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

func TestRedis(t *testing.T) {
	t.Parallel()
	address := startRedis(t, "--requirepass", "sesame")
	e := Endpoint{Address: address, Secrets: map[string]string{"P": "sesame"}}
	const options = `{"password": {"env": "P"}}`
	behavesInEveryWorkload(t, "redis", options, e)
	require.Equal(t, oracle.Fail, do(t, open(t, "redis", `{"password": "wrong"}`, e), "write", "k0", "1").Type)

	var sent atomic.Int64
	e.Dial = loseReply("4711", &sent)
	c := open(t, "redis", options, e)
	require.Equal(t, oracle.Info, do(t, c, "write", "lost", "4711").Type)
	require.Equal(t, oracle.Info, do(t, c, FTxn, "", `[["append","lost-list",4711]]`).Type)
	require.EqualValues(t, 2, sent.Load())
	require.Equal(t, "4711", must(t, c, "read", "lost", ""))
	// Redis applies the first step although the second fails.
	require.Equal(t, oracle.Info, do(t, c, FTxn, "", `[["append","half",1],["append","lost",2]]`).Type)
}

func TestRedisReplicaRefuses(t *testing.T) {
	t.Parallel()
	host, port, _ := net.SplitHostPort(freeAddress(t))
	c := open(t, "redis", `{}`, Endpoint{Address: startRedis(t, "--replicaof", host, port)})
	require.Equal(t, oracle.Fail, do(t, c, "write", "k0", "1").Type)
	require.Equal(t, oracle.Fail, do(t, c, FTxn, "", `[["append","k1",1]]`).Type)
	role, err := c.Role(t.Context())
	require.NoError(t, err)
	require.Equal(t, Follower, role)
}

func TestRedisWriteWithoutItsReplicasIsUnknown(t *testing.T) {
	t.Parallel()
	var sent atomic.Int64
	ctx, timeOut := context.WithCancel(t.Context())
	c := open(t, "redis", `{"wait": 1}`, Endpoint{Address: startRedis(t), Dial: loseReply("WAIT", &sent)})
	go func() {
		for sent.Load() == 0 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		timeOut()
	}()
	require.Equal(t, unknown("timeout"), c.Do(ctx, Request{F: "write", Key: "k0", Value: json.RawMessage("1")}))
	require.Equal(t, "1", must(t, c, "read", "k0", ""))
}

func TestRedisErrors(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]Reply{
		"MOVED 7 n2:6379": redirected("n2:6379", "MOVED 7 n2:6379"),
		"LOADING wait":    refused("LOADING wait"),
		"ERR who knows":   unknown("ERR who knows"),
	} {
		c := open(t, "redis", `{}`, Endpoint{Address: "n1:6379", Dial: func(context.Context, string) (net.Conn, error) {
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
		require.Equal(t, want, do(t, c, "write", "k0", "1"))
	}
}

func TestRedisUserNeedsNoPassword(t *testing.T) {
	t.Parallel()
	e := Endpoint{Address: startRedis(t, "--user", "reader", "on", "nopass", "~*", "+ping")}
	require.Contains(t, do(t, open(t, "redis", `{"user": "reader"}`, e), "write", "k0", "1").Error, "NOPERM")
}
