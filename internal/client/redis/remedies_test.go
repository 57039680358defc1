package redis

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/client/clienttest"
	"github.com/thesis/thesis/internal/workload/listappend"
	"github.com/thesis/thesis/internal/workload/log"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/pkg/oracle"
)

func TestTheErrorBehindExecAbort(t *testing.T) {
	t.Parallel()
	for refusal, want := range map[string]client.Reply{
		"MOVED 7 n2:6379": client.Redirected("n2:6379", "MOVED 7 n2:6379 (so EXECABORT)"),
		"ERR who knows":   client.Refused("ERR who knows (so EXECABORT)"),
	} {
		e := clienttest.Saying(map[string]string{
			"hello": "-ERR unknown command\r\n", "ping": "+PONG\r\n",
			"exec": "+OK\r\n+QUEUED\r\n-" + refusal + "\r\n-EXECABORT Transaction discarded\r\n",
		}, "exec")
		steps := `[["r","a",null],["append","b",1]]`
		assert.Equal(t, want, clienttest.Do(t, clienttest.Open(t, Type, `{}`, e), listappend.Txn, "", steps))
	}
}

func TestAServerThatHangsUpIsQuoted(t *testing.T) {
	t.Parallel()
	e := clienttest.Saying(map[string]string{"hello": "-DENIED Redis is running in protected mode\r\n"}, "hello")
	reply := clienttest.Do(t, clienttest.Open(t, Type, `{}`, e), register.Read, "k0", "")
	assert.Equal(t, oracle.Fail, reply.Type)
	assert.Contains(t, client.RemedyFor(&options{}, reply.Error).Hint, "--protected-mode no", reply.Error)
}

func TestOnlyAnUnknownCommandIsPermanent(t *testing.T) {
	t.Parallel()
	e := client.Endpoint{Address: startRedis(t, "--requirepass", "sesame", "--rename-command", "GET", "")}
	for given, want := range map[string]client.Outlook{
		`{"password": "sesame"}`: client.Permanent, `{"password": "wrong"}`: client.MayClear, `{}`: client.MayClear,
	} {
		said := clienttest.Do(t, clienttest.Open(t, Type, given, e), register.Read, "k0", "").Error
		remedy := client.RemedyFor(&options{}, said)
		assert.Equal(t, want, remedy.Outlook, said)
		assert.NotEmpty(t, remedy.Hint, said)
	}
	// The next Sentinel may be a real one.
	assert.Equal(t, client.MayClear,
		client.RemedyFor(&options{}, "not sent: asking the Sentinel s1:1: ERR unknown command 'SENTINEL'").Outlook)
}

func TestALogOnAnOldServerIsRefusedForGood(t *testing.T) {
	t.Parallel()
	e := clienttest.Saying(map[string]string{
		"hello": "-ERR unknown command\r\n", "ping": "+PONG\r\n",
		"xadd": "-ERR Invalid stream ID specified as stream command argument\r\n",
	}, "")
	reply := clienttest.Do(t, clienttest.Open(t, Type, `{}`, e), log.Send, "k0", "1")
	remedy := client.RemedyFor(&options{}, reply.Error)
	assert.Equal(t, client.Permanent, remedy.Outlook)
	assert.Contains(t, remedy.Hint, "Redis 7")
}
