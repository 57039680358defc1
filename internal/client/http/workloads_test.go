package http

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/client/clienttest"
	"github.com/thesis/thesis/internal/workload"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/internal/workload/bank"
	"github.com/thesis/thesis/internal/workload/counter"
	"github.com/thesis/thesis/internal/workload/lock"
	"github.com/thesis/thesis/internal/workload/log"
	"github.com/thesis/thesis/internal/workload/queue"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/internal/workload/uniqueids"
	"github.com/thesis/thesis/pkg/oracle"
)

func TestEveryOperationCanHaveARequest(t *testing.T) {
	for _, kind := range workloads.Types {
		for _, op := range kind.Operations {
			o, err := Type.With(fmt.Appendf(nil, `{"cas": {"path": "/", "mismatch": [{"status": 409}]},
				%q: {"path": "/", "retry": 3}}`, op.F))
			require.NoError(t, err)
			assert.True(t, o.Serves(op), op)
			assert.Equal(t, 3, o.(client.Retrier).Retries(op), op)
			assert.Subset(t, everyVariable, usages[op].variables())
			assert.False(t, defaults().Serves(op), op)
		}
	}
}

// echo returns a client whose requests arrive as lines, each with its header X.
func echo(t *testing.T, options, workload string) (client.Client, <-chan string) {
	sent := make(chan string, 1)
	address := listen(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent <- fmt.Sprintf("%s %s %q %s", r.Method, r.URL, r.Header.Values("X"), body)
	})
	e := client.Endpoint{Address: address, Workload: workload, Secrets: map[string]string{"TOKEN": "$id $$"}}
	return clienttest.Open(t, Type, options, e), sent
}

func TestVariablesAreTheOperations(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		op                   workload.Operation
		value, request, want string
	}{
		{bank.Open, `[5,5]`, `"path": "/o", "body": "$value"`, `POST /o ["7"] [5,5]`},
		{bank.Transfer, `{"from":0,"to":2,"amount":3}`, `"path": "/$from/$to", "body": "$amount $value"`,
			`POST /0/2 ["7"] 3 {"from":0,"to":2,"amount":3}`},
		{bank.Read, ``, `"path": "/all?n=$id"`, `GET /all?n=7 ["7"] `},
		{log.Poll, `12`, `"path": "/$key?from=$value"`, `GET /k0?from=12 ["7"] `},
		{lock.Acquire, ``, `"path": "/$key", "headers": {"x": "$owner $$"}`, `POST /k0 ["o1 $"] `},
		{lock.Release, `9`, `"path": "/$key/$value", "headers": {"X": "${owner|base64}"}`, `POST /k0/9 ["bzE="] `},
		{lock.Release, ``, `"path": "/$key", "body": "$value", "headers": {"X": {"env": "TOKEN"}}`,
			`POST /k0 ["$id $$"] null`},
	} {
		node, sent := echo(t, fmt.Sprintf(`{"headers": {"X": "$id"}, %q: {%s}}`, c.op.F, c.request), c.op.Workload)
		node.Do(t.Context(), workload.Request{Operation: c.op, Key: "k0", Value: []byte(c.value), Owner: "o1", ID: 7})
		assert.Equal(t, c.want, <-sent)
	}
}

func TestASharedHeaderThatNamesNoVariableIsSentAsItIs(t *testing.T) {
	t.Parallel()
	for header, want := range map[string][2]string{
		`"pa$$word $5"`:    {`["pa$$word $5"]`, `["pa$$word $5"]`},
		`{"env": "TOKEN"}`: {`["$id $$"]`, `["$id $$"]`},
		`"a$to"`:           {`["a$to"]`, `["a$to"]`},
		`"$$id"`:           {`["$id"]`, `["$id"]`},
		`"$key $$ $other"`: {`["k0 $ $other"]`, `[]`},
	} {
		c, sent := echo(t, `{`+plainHTTP+`, "setup": [{"path": "/s"}], "headers": {"X": `+header+`}}`, "register")
		clienttest.Must(t, c, register.Write, "k0", "1")
		assert.Equal(t, "PUT /kv/k0 "+want[0]+" 1", <-sent)
		require.NoError(t, c.(client.Preparer).Setup(t.Context()))
		assert.Equal(t, "POST /s "+want[1]+" ", <-sent)
	}
}

func TestASecretInARequestsHeaderIsKnownByName(t *testing.T) {
	stored := json.RawMessage(`{"transfer": {"headers": {"X": {"env": "TOKEN"}}}}`)
	assert.Equal(t, []string{"TOKEN"}, client.SecretNames(stored))
}

func TestAnswersOfEachWorkload(t *testing.T) {
	t.Parallel()
	is := func(value string) client.Reply { return client.Succeeded([]byte(value)) }
	for _, c := range []struct {
		op      workload.Operation
		options string
		status  int
		body    string
		want    client.Reply
	}{
		{bank.Read, `, "value": "#.balance"`, 200, `[{"balance":1},{"balance":2}]`, is(`[1,2]`)},
		{bank.Read, ``, 404, ``, client.Refused("HTTP 404 ")},
		{bank.Transfer, `, "insufficient": [{"status": 402}]`, 402, ``, client.Refused(workload.Insufficient)},
		{bank.Transfer, ``, 402, ``, client.Unknown("HTTP 402 ")},
		{queue.Dequeue, `, "value": "job"`, 204, ``, is(`null`)},
		{queue.Dequeue, `, "value": "job"`, 200, `{"job": "7"}`, is(`7`)},
		{queue.Dequeue, `, "value": "job"`, 200, `{"job": null}`, is(`null`)},
		{queue.Dequeue, ``, 200, ``, is(`null`)},
		{queue.Dequeue, ``, 500, ``, client.Unknown("HTTP 500 ")},
		{log.Send, `, "value": "at"`, 200, `{}`,
			client.Malformed(`the value of the request is "at", which its answer lacks: HTTP 200 {}`)},
		{log.Poll, `, "value": "#.[at,is]"`, 200, `[{"at":3,"is":7}]`, is(`[[3,7]]`)},
		{log.Poll, ``, 204, ``, is(`[]`)},
		{lock.Acquire, ``, 423, ``, client.Refused(workload.Held)},
		{lock.Acquire, ``, 204, ``, is(`null`)},
		{lock.Acquire, ``, 200, `{"ok": true}`, is(`null`)},
		{lock.Acquire, ``, 200, "12\n", is(`12`)},
		{lock.Acquire, `, "value": "token"`, 200, `{"token": "12"}`, is(`12`)},
		{uniqueids.Generate, ``, 200, "f81d-4fae\n", is(`"f81d-4fae"`)},
		{uniqueids.Generate, ``, 200, `007`, is(`"007"`)},
		{uniqueids.Generate, ``, 200, `0e12`, is(`"0e12"`)},
		{uniqueids.Generate, ``, 200, `"007"`, is(`"007"`)},
		{uniqueids.Generate, ``, 200, `7`, is(`7`)},
		{uniqueids.Generate, ``, 200, `[1, 2]`, is(`[1, 2]`)},
		{uniqueids.Generate, ``, 200, "\xff", is(`"\"\\xff\""`)},
		{uniqueids.Generate, `, "value": "id"`, 200, `{"id": "7"}`, is(`"7"`)},
		{uniqueids.Generate, `, "value": "id"`, 200, `{"id": 9007199254740993}`, is(`9007199254740993`)},
		{uniqueids.Generate, ``, 200, ``, is(``)},
	} {
		address := listen(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(c.status); fmt.Fprint(w, c.body) })
		options := fmt.Sprintf(`{%q: {"path": "/"%s}}`, c.op.F, c.options)
		node := clienttest.Open(t, Type, options, client.Endpoint{Address: address})
		assert.Equal(t, c.want, clienttest.Do(t, node, c.op, "k0", ""), "%s %s", c.op.F, c.body)
	}
}

func TestAfterAWriteA404IsNoDataUntilThePathHasWorked(t *testing.T) {
	t.Parallel()
	address := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/full" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, 7)
	})
	for _, c := range []struct {
		write, read workload.Operation
		nothing     string
	}{{queue.Enqueue, queue.Dequeue, "null"}, {log.Send, log.Poll, "[]"}, {counter.Add, counter.Read, "0"}} {
		options := fmt.Sprintf(`{%q: {"path": "/full"}, %q: {"path": "/$key"}}`, c.write.F, c.read.F)
		node := clienttest.Open(t, Type, options, client.Endpoint{Address: address})
		assert.Equal(t, c.nothing, clienttest.Must(t, node, c.read, "k0", ""))
		clienttest.Must(t, node, c.write, "k0", "7")
		reply := clienttest.Do(t, node, c.read, "k0", "")
		assert.Equal(t, oracle.Fail, reply.Type)
		assert.Contains(t, client.RemedyFor(defaults(), reply.Error).Hint, "correct the request's path")
		clienttest.Must(t, node, c.read, "full", "")
		assert.Equal(t, c.nothing, clienttest.Must(t, node, c.read, "k0", ""))
	}
}
