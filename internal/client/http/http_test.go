package http

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/client/clienttest"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/listappend"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/internal/workload/set"
	"github.com/thesis/thesis/pkg/oracle"
)

const plainHTTP = `"read": {"path": "/kv/$key", "value": "value"}, "write": {"path": "/kv/$key", "body": "$value"},
	"cas": {"path": "/cas/$key", "body": "[$old, $value]", "mismatch": [{"status": 409}]}, "refused": [{"status": 503}]`

func listen(t *testing.T, handle http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// etcd's JSON gateway needs most of what the options can say.
func TestHTTPAgainstEtcd(t *testing.T) {
	t.Parallel()
	clienttest.BehavesAsRegister(t, clienttest.Open(t, Type, `{
		"read": {"method": "POST", "path": "/v3/kv/range", "body": "{\"key\": \"${key|base64}\"}", "value": "kvs.0.value", "base64": true, "absent": [{"missing": "kvs"}]},
		"write": {"method": "POST", "path": "/v3/kv/put", "body": "{\"key\": \"${key|base64}\", \"value\": \"${value|base64}\"}"},
		"cas": {"path": "/v3/kv/txn", "mismatch": [{"missing": "succeeded"}], "ok": [{"field": "succeeded", "equals": "true"}],
			"body": "{\"compare\": [{\"key\": \"${key|base64}\", \"target\": \"VALUE\", \"value\": \"${old|base64}\"}], \"success\": [{\"requestPut\": {\"key\": \"${key|base64}\", \"value\": \"${value|base64}\"}}]}"}
	}`, client.Endpoint{Address: clienttest.StartEtcd(t, "http")}))
}

func TestHTTPOutcomes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		f      workload.Operation
		status int
		body   string
		want   oracle.Type
		value  string
	}{
		{register.Read, 200, `{"value": 7}`, oracle.Ok, "7"},
		{register.Read, 200, `{"value": "7"}`, oracle.Ok, "7"},
		{register.Read, 404, ``, oracle.Ok, "null"},
		{register.Read, 200, `{"other": 7}`, oracle.Info, ""},
		{register.Read, 200, `<html>`, oracle.Info, ""},
		{register.Read, 500, `{"value": 7}`, oracle.Fail, ""},
		{register.Write, 204, ``, oracle.Ok, ""},
		{register.Write, 503, ``, oracle.Fail, ""},
		{register.Write, 500, ``, oracle.Info, ""},
		{register.Write, 409, ``, oracle.Info, ""},
		{register.CAS, 409, ``, oracle.Fail, ""},
	} {
		address := listen(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(c.status); fmt.Fprint(w, c.body) })
		reply := clienttest.Do(t, clienttest.Open(t, Type, "{"+plainHTTP+"}", client.Endpoint{Address: address}), c.f, "k0", "[1,2]")
		require.Equal(t, c.want, reply.Type, c)
		require.Equal(t, c.value, string(reply.Value), c)
		require.Equal(t, c.f == register.Read && c.want == oracle.Info, reply.Malformed, c)
	}
}

func TestHTTPNeverSendsTwice(t *testing.T) {
	t.Parallel()
	var seen atomic.Int64
	c := clienttest.Open(t, Type, "{"+plainHTTP+"}", client.Endpoint{Address: listen(t, func(http.ResponseWriter, *http.Request) {
		if seen.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
	})})
	clienttest.Must(t, c, register.Write, "k0", "1")
	require.Equal(t, oracle.Info, clienttest.Do(t, c, register.Write, "k0", "2").Type)
	require.EqualValues(t, 2, seen.Load())
	clienttest.Must(t, c, register.Write, "k0", "3")
}

func TestHTTPWithoutAConnectionFails(t *testing.T) {
	t.Parallel()
	c := clienttest.Open(t, Type, "{"+plainHTTP+"}", client.Endpoint{Address: clienttest.FreeAddress(t)})
	require.Equal(t, oracle.Fail, clienttest.Do(t, c, register.Write, "k0", "1").Type)
}

func TestHTTPDropsALateAnswer(t *testing.T) {
	t.Parallel()
	ctx, timeOut := context.WithCancel(t.Context())
	gaveUp := make(chan struct{})
	c := clienttest.Open(t, Type, "{"+plainHTTP+"}", client.Endpoint{Address: listen(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/kv/1" {
			timeOut()
			<-gaveUp
		}
		fmt.Fprintf(w, `{"value": %s}`, r.URL.Path[len("/kv/"):])
	})})
	require.Equal(t, client.Unknown("timeout"), c.Do(ctx, register.Read.On("1", nil)))
	close(gaveUp)
	require.Equal(t, "2", clienttest.Must(t, c, register.Read, "2", ""))
}

func TestHTTPRequestAndRole(t *testing.T) {
	t.Parallel()
	sent := make(chan string, 1)
	address := listen(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent <- fmt.Sprint(r.Method, " ", r.URL, " ", r.Header.Get("X-Token"), " ", string(body))
		fmt.Fprint(w, `{"state": "primary"}`)
	})
	for state, want := range map[string]string{"primary": client.Leader, "other": client.Follower} {
		c := clienttest.Open(t, Type, `{`+plainHTTP+`, "headers": {"X-Token": {"env": "TOKEN"}},
			"role": {"path": "/status", "leader": [{"field": "state", "equals": "`+state+`"}]}}`,
			client.Endpoint{Address: address, Secrets: map[string]string{"TOKEN": "sesame"}})
		clienttest.Must(t, c, register.CAS, "k0", "[1,2]")
		require.Equal(t, "POST /cas/k0 sesame [1, 2]", <-sent)
		role, err := c.Role(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, role)
		require.Equal(t, "GET /status sesame ", <-sent)
	}
}

func TestHTTPSetupSetsAndTransactions(t *testing.T) {
	t.Parallel()
	sent := make(chan string, 1)
	e := client.Endpoint{Address: listen(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent <- fmt.Sprint(r.Method, " ", r.URL, " ", string(body))
		if r.URL.Path == "/sets/far" {
			http.Redirect(w, r, "http://n2:80/sets/far", http.StatusTemporaryRedirect)
		}
		fmt.Fprint(w, `{"got": [1, 2]}`)
	})}
	c := clienttest.Open(t, Type, `{"setup": [{"path": "/tables"}], "read": {"path": "/sets/$key", "value": "got"},
		"add": {"path": "/sets/$key", "body": "$value"}, "txn": {"path": "/txn", "body": "$value", "value": "got"}}`, e)
	require.NoError(t, c.(client.Preparer).Setup(t.Context()))
	require.Equal(t, "POST /tables ", <-sent)
	clienttest.Must(t, c, set.Add, "k0", "1")
	require.Equal(t, "POST /sets/k0 1", <-sent)
	require.Equal(t, "[1, 2]", clienttest.Must(t, c, listappend.Txn, "", `[["r","k0",null]]`))
	require.Equal(t, `POST /txn [["r","k0",null]]`, <-sent)
	reply := clienttest.Do(t, c, set.Add, "far", "2")
	require.Equal(t, client.Redirected("n2:80", reply.Error), reply)
}

func TestHTTPRefusesOptionsThatCannotWork(t *testing.T) {
	for options, want := range map[string]string{
		`"read": {"path": "kv/$key"}`:           "starts with /",
		`"read": {"path": "/kv/$owner"}`:        "read cannot use $owner (write $$ for a dollar sign); it has $id, $key",
		`"read": {"headers": {"A": "$nonce"}}`:  "read cannot use $nonce",
		`"read": {"headers": {"A B": "c"}}`:     `read: the header "A B" cannot be sent`,
		`"setup": [{"path": "/$id"}]`:           "setup cannot use $id",
		`"write": {"retry": 11}`:                "write: retry must be from 0 to 10",
		`"write": {"retry": -1}`:                "write: retry must be from 0 to 10",
		`"transfer": {"retry": 1}`:              "transfer needs a path",
		`"dequeue": {"absent": [{}]}`:           "would match them all",
		`"write": {"body": "$valeu"}`:           "cannot use $valeu",
		`"cas": {"mismatch": []}`:               "cas needs mismatch",
		`"role": {"path": "/status"}`:           "role needs leader",
		`"role": {"path": "/", "leader": [{}]}`: "would match them all",
		`"refused": [{"status": 99}]`:           "not an HTTP status",
		`"headers": {"A B": "c"}`:               "cannot be sent",
	} {
		_, err := Type.With(json.RawMessage("{" + plainHTTP + "," + options + "}"))
		require.ErrorContains(t, err, want)
	}
}

func TestHTTPTellsGarbageFromABrokenConnection(t *testing.T) {
	t.Parallel()
	const ok = "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s"
	for answer, garbage := range map[string]bool{
		"17 garbage\r\n\r\n": true,
		fmt.Sprintf(ok, client.MaxAnswer+1, strings.Repeat("x", client.MaxAnswer+1)): true,
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n":                true,
		"":                       false,
		"HTTP/1":                 false,
		fmt.Sprintf(ok, 9, "12"): false,
	} {
		reply := clienttest.Do(t, clienttest.Open(t, Type, "{"+plainHTTP+"}", clienttest.Saying(map[string]string{"": answer}, "")), register.Read, "k0", "")
		assert.Equal(t, garbage, reply.Malformed, "%.60q", answer)
		assert.Equal(t, !garbage, reply.Type == oracle.Fail, "%.60q", answer)
	}
}

func TestAWholeBodyIsNotCutDownToAValue(t *testing.T) {
	for body, want := range map[string]string{`"7"`: `7`, "7\n": `7`, `"7" junk`: `"7" junk`} {
		assert.Equal(t, want, string(request{}.valueOf(answer{body: body}, nil).Value))
	}
}

func TestAnEmptyTextCanBeAskedFor(t *testing.T) {
	var p []answerPattern
	assert.NoError(t, json.Unmarshal([]byte(`[{"field": "error", "equals": ""}]`), &p))
	assert.True(t, answer{status: 200, body: `{"error": ""}`}.matches(p))
	assert.False(t, answer{status: 200, body: `{"error": "busy"}`}.matches(p))
}
