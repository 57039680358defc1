package clienttest

import (
	"encoding/json"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/bank"
	"github.com/thesis/thesis/internal/workload/counter"
	"github.com/thesis/thesis/internal/workload/listappend"
	"github.com/thesis/thesis/internal/workload/lock"
	"github.com/thesis/thesis/internal/workload/log"
	"github.com/thesis/thesis/internal/workload/queue"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/internal/workload/set"
	"github.com/thesis/thesis/internal/workload/uniqueids"
	"github.com/thesis/thesis/pkg/oracle"
)

// opener makes a client that is set up, for a workload with some options.
type opener func(workloadOptions string) client.Client

var behaviours = []struct {
	workload workload.Type
	check    func(*testing.T, opener)
}{
	{bank.Type, behavesAsBank},
	{counter.Type, behavesAsCounter},
	{listappend.Type, behavesAsLists},
	{lock.Type, behavesAsLock},
	{log.Type, behavesAsLog},
	{queue.Type, behavesAsQueue},
	{register.Type, func(t *testing.T, open opener) { BehavesAsRegister(t, open(`{}`)) }},
	{set.Type, behavesAsSet},
	{uniqueids.Type, behavesAsIDs},
}

// BehavesInEveryWorkload checks a type of client against a healthy leader, in each workload that it serves.
func BehavesInEveryWorkload(t *testing.T, kind client.Type, options string, e client.Endpoint) {
	t.Helper()
	o, err := kind.With(json.RawMessage(options))
	require.NoError(t, err)
	for _, b := range behaviours {
		if client.CheckServes(o, b.workload.Operations) != nil {
			continue
		}
		t.Run(b.workload.Name, func(t *testing.T) {
			b.check(t, func(workloadOptions string) client.Client {
				e.Workload, e.WorkloadOptions = b.workload.Name, json.RawMessage(workloadOptions)
				return Ready(t, kind, options, e)
			})
		})
	}
	role, err := Open(t, kind, options, e).Role(t.Context())
	require.NoError(t, err)
	require.Equal(t, client.Leader, role)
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

func behavesAsSet(t *testing.T, open opener) {
	c := open(`{}`)
	require.Equal(t, "[]", Must(t, c, set.Read, "s1", ""))
	Must(t, c, set.Add, "s1", "1")
	Must(t, c, set.Add, "s1", "2")
	Must(t, c, set.Add, "s11", "3")
	require.Contains(t, []string{"[1,2]", "[2,1]"}, Must(t, c, set.Read, "s1", ""))
}

func behavesAsLists(t *testing.T, open opener) {
	c := open(`{}`)
	require.Equal(t, `[["r","a",[]],["append","a",2],["append","a",1],["r","a",[2,1]]]`,
		Must(t, c, listappend.Txn, "", `[["r","a",null],["append","a",2],["append","a",1],["r","a",null]]`))
	require.Equal(t, `[["append","a",3],["r","a",[2,1,3]],["r","b",[]]]`,
		Must(t, c, listappend.Txn, "", `[["append","a",3],["r","a",null],["r","b",null]]`))
}

func behavesAsBank(t *testing.T, open opener) {
	c := open(`{}`)
	// Account 10 would come before account 2 as a text.
	const first = "[10,10,2,3,4,5,6,7,8,9,0]"
	require.Equal(t, "[]", Must(t, c, bank.Read, "", ""))
	Must(t, c, bank.Open, "", first)
	Must(t, c, bank.Transfer, "", `{"from":0,"to":10,"amount":3}`)
	Must(t, c, bank.Transfer, "", `{"from":1,"to":0,"amount":10}`)
	Must(t, c, bank.Transfer, "", `{"from":2,"to":2,"amount":1}`)
	Must(t, c, bank.Transfer, "", `{"from":3,"to":4,"amount":0}`)
	for _, overdraft := range []string{`{"from":1,"to":0,"amount":1}`, `{"from":0,"to":1,"amount":18}`} {
		require.Equal(t, client.Refused(workload.Insufficient), Do(t, c, bank.Transfer, "", overdraft))
	}
	Must(t, c, bank.Open, "", first)
	require.Equal(t, "[17,0,2,3,4,5,6,7,8,9,3]", Must(t, c, bank.Read, "", ""))

	Must(t, open(`{"negative": "allow"}`), bank.Transfer, "", `{"from":1,"to":0,"amount":4}`)
	Must(t, c, bank.Transfer, "", `{"from":2,"to":1,"amount":1}`)
	require.Equal(t, "[21,-3,1,3,4,5,6,7,8,9,3]", Must(t, c, bank.Read, "", ""))
}

func behavesAsCounter(t *testing.T, open opener) {
	c := open(`{}`)
	require.Equal(t, "0", Must(t, c, counter.Read, "c1", ""))
	Must(t, c, counter.Add, "c1", "3")
	Must(t, c, counter.Add, "c1", "-5")
	Must(t, c, counter.Add, "c11", "7")
	require.Equal(t, "-2", Must(t, c, counter.Read, "c1", ""))
}

func behavesAsIDs(t *testing.T, open opener) {
	ids := map[string]bool{}
	for _, c := range []client.Client{open(`{}`), open(`{}`)} {
		ids[Must(t, c, uniqueids.Generate, "", "")] = true
		ids[Must(t, c, uniqueids.Generate, "", "")] = true
	}
	require.Len(t, ids, 4)
}

func behavesAsQueue(t *testing.T, open opener) {
	c := open(`{}`)
	Must(t, c, queue.Enqueue, "q11", "5")
	Must(t, c, queue.Enqueue, "q1", "9")
	Must(t, c, queue.Enqueue, "q1", "2")
	for _, want := range []string{"9", "2", "null"} {
		require.Equal(t, want, Must(t, c, queue.Dequeue, "q1", ""))
	}
}

func behavesAsLog(t *testing.T, open opener) {
	c := open(`{}`)
	require.Equal(t, "[]", Must(t, c, log.Poll, "g1", "0"))
	first, second := Must(t, c, log.Send, "g1", "9"), Must(t, c, log.Send, "g1", "2")
	Must(t, c, log.Send, "g11", "5")
	require.Equal(t, fmt.Sprintf("[[%s,9],[%s,2]]", first, second), Must(t, c, log.Poll, "g1", "0"))
	require.Equal(t, fmt.Sprintf("[[%s,2]]", second), Must(t, c, log.Poll, "g1", second))
	require.Equal(t, "[]", Must(t, c, log.Poll, "g1", fmt.Sprint(integer(t, second)+1)))
}

func behavesAsLock(t *testing.T, open opener) {
	must := func(c client.Client, op workload.Operation, key, owner string) string {
		reply := DoAs(t, c, op, key, owner)
		require.Equal(t, oracle.Ok, reply.Type, reply.Error)
		return string(reply.Value)
	}
	c, gone, held := open(`{}`), open(`{}`), client.Refused(workload.Held)
	first := must(gone, lock.Acquire, "l1", "a")
	gone.Close()
	must(c, lock.Release, "l1", "b")
	require.Equal(t, held, DoAs(t, c, lock.Acquire, "l1", "b"))

	const lease = 200 * time.Millisecond
	leasing, invoked := open(fmt.Sprintf(`{"lease": "%s"}`, lease)), time.Now()
	must(leasing, lock.Acquire, "l2", "c")
	require.Eventually(t, func() bool {
		return DoAs(t, c, lock.Acquire, "l2", "d").Type == oracle.Ok
	}, Patience, 10*time.Millisecond)
	require.Greater(t, time.Since(invoked), lease)
	must(leasing, lock.Release, "l2", "c")
	require.Equal(t, held, DoAs(t, c, lock.Acquire, "l2", "e"), "a late release must leave the next holder alone")

	require.Equal(t, held, DoAs(t, c, lock.Acquire, "l1", "f"), "with no lease, a hold must last")
	must(c, lock.Release, "l1", "a")
	if second := must(c, lock.Acquire, "l1", "g"); second != "null" {
		require.Greater(t, integer(t, second), integer(t, first))
	}
}

func integer(t *testing.T, text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	require.NoError(t, err)
	return n
}
