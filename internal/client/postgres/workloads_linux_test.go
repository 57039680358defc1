package postgres

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/client/clienttest"
	"github.com/thesis/thesis/internal/workload/bank"
	"github.com/thesis/thesis/internal/workload/log"
	"github.com/thesis/thesis/internal/workload/queue"
	"github.com/thesis/thesis/pkg/oracle"
)

func testLostCommits(t *testing.T, e client.Endpoint) {
	for _, req := range clienttest.Writes {
		var sent atomic.Int64
		e.Workload, e.Dial = req.Workload, clienttest.LoseReply("COMMIT", &sent)
		assert.Equal(t, oracle.Info, clienttest.Send(t, clienttest.Ready(t, Type, `{}`, e), req).Type, req.F)
		assert.EqualValues(t, 1, sent.Load(), req.F)
	}
}

// rival runs some statements in a session of its own, and returns that.
func rival(t *testing.T, e client.Endpoint, sql string) *node {
	t.Helper()
	c := clienttest.Ready(t, Type, `{}`, e).(*node)
	require.NoError(t, c.conn.Exec(t.Context(), sql).Close())
	return c
}

// overtake commits a rival's transaction once a request waits for it, and returns the reply to that request.
func overtake(t *testing.T, rival *node, request func() client.Reply) client.Reply {
	t.Helper()
	reply := make(chan client.Reply, 1)
	go func() { reply <- request() }()
	require.Eventually(t, func() bool {
		waiting, _ := rival.query(t.Context(), "SELECT pid FROM pg_locks WHERE NOT granted")
		return len(waiting) > 0
	}, clienttest.Patience, time.Millisecond)
	require.NoError(t, rival.conn.Exec(t.Context(), "COMMIT").Close())
	return <-reply
}

func testOverlappingTransfers(t *testing.T, e client.Endpoint) {
	e.Workload = bank.Type.Name
	for _, want := range []struct{ isolation, transfer, err, balances string }{
		{"serializable", readThenWrite, client.ErrConflict, "[6,14]"},
		{"repeatable-read", readThenWrite, client.ErrConflict, "[6,14]"},
		{"read-committed", readThenWrite, "", "[9,15]"},
		{"read-committed", atomically, "", "[5,15]"},
	} {
		given := fmt.Sprintf(`{"isolation": %q, "transfer": %q}`, want.isolation, want.transfer)
		c := clienttest.Ready(t, Type, given, e)
		rival(t, e, "DELETE FROM thesis_bank")
		clienttest.Must(t, c, bank.Open, "", "[10,10]")
		other := rival(t, e, "BEGIN; UPDATE thesis_bank SET balance = CASE id WHEN 0 THEN 6 ELSE 14 END")
		reply := overtake(t, other, func() client.Reply {
			return clienttest.Do(t, c, bank.Transfer, "", `{"from":0,"to":1,"amount":1}`)
		})
		assert.Equal(t, want.err, reply.Error, want)
		assert.Equal(t, client.Refused("account 2 has 0 rows"),
			clienttest.Do(t, c, bank.Transfer, "", `{"from":0,"to":2,"amount":1}`))
		assert.Equal(t, want.balances, clienttest.Must(t, c, bank.Read, "", ""), want)
	}
}

func testSkipLocked(t *testing.T, e client.Endpoint) {
	e.Workload = queue.Type.Name
	c := clienttest.Ready(t, Type, `{}`, e)
	clienttest.Must(t, c, queue.Enqueue, "busy", "71")
	clienttest.Must(t, c, queue.Enqueue, "busy", "72")
	rival(t, e, "BEGIN; SELECT FROM thesis_queue WHERE v = 71 FOR UPDATE")
	require.Equal(t, "72", clienttest.Must(t, c, queue.Dequeue, "busy", ""))
}

func testOverlappingSends(t *testing.T, e client.Endpoint) {
	e.Workload = log.Type.Name
	c := clienttest.Ready(t, Type, `{"isolation": "read-committed"}`, e)
	reply := overtake(t, rival(t, e, "BEGIN; INSERT INTO thesis_log VALUES ('busy', 0, 7)"), func() client.Reply {
		return clienttest.Do(t, c, log.Send, "busy", "8")
	})
	require.Equal(t, client.Refused(client.ErrConflict), reply)
	require.Equal(t, "[[0,7]]", clienttest.Must(t, c, log.Poll, "busy", "0"))
}
