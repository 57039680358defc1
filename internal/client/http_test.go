package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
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
	behavesAsRegister(t, open(t, "http", `{
		"read": {"method": "POST", "path": "/v3/kv/range", "body": "{\"key\": \"${key|base64}\"}", "value": "kvs.0.value", "base64": true, "absent": [{"missing": "kvs"}]},
		"write": {"method": "POST", "path": "/v3/kv/put", "body": "{\"key\": \"${key|base64}\", \"value\": \"${value|base64}\"}"},
		"cas": {"path": "/v3/kv/txn", "mismatch": [{"missing": "succeeded"}], "ok": [{"field": "succeeded", "equals": "true"}],
			"body": "{\"compare\": [{\"key\": \"${key|base64}\", \"target\": \"VALUE\", \"value\": \"${old|base64}\"}], \"success\": [{\"requestPut\": {\"key\": \"${key|base64}\", \"value\": \"${value|base64}\"}}]}"}
	}`, Endpoint{Address: startEtcd(t, "http")}))
}

func TestHTTPOutcomes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		f      string
		status int
		body   string
		want   oracle.Type
		value  string
	}{
		{"read", 200, `{"value": 7}`, oracle.Ok, "7"},
		{"read", 200, `{"value": "7"}`, oracle.Ok, "7"},
		{"read", 404, ``, oracle.Ok, "null"},
		{"read", 200, `{"other": 7}`, oracle.Info, ""},
		{"read", 200, `<html>`, oracle.Info, ""},
		{"read", 500, `{"value": 7}`, oracle.Fail, ""},
		{"write", 204, ``, oracle.Ok, ""},
		{"write", 503, ``, oracle.Fail, ""},
		{"write", 500, ``, oracle.Info, ""},
		{"write", 409, ``, oracle.Info, ""},
		{"cas", 409, ``, oracle.Fail, ""},
	} {
		address := listen(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(c.status); fmt.Fprint(w, c.body) })
		reply := do(t, open(t, "http", "{"+plainHTTP+"}", Endpoint{Address: address}), c.f, "k0", "[1,2]")
		require.Equal(t, c.want, reply.Type, c)
		require.Equal(t, c.value, string(reply.Value), c)
		require.Equal(t, c.f == "read" && c.want == oracle.Info, reply.Malformed, c)
	}
}

func TestHTTPNeverSendsTwice(t *testing.T) {
	t.Parallel()
	var seen atomic.Int64
	c := open(t, "http", "{"+plainHTTP+"}", Endpoint{Address: listen(t, func(http.ResponseWriter, *http.Request) {
		if seen.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
	})})
	must(t, c, "write", "k0", "1")
	require.Equal(t, oracle.Info, do(t, c, "write", "k0", "2").Type)
	require.EqualValues(t, 2, seen.Load())
	must(t, c, "write", "k0", "3")
}

func TestHTTPWithoutAConnectionFails(t *testing.T) {
	t.Parallel()
	c := open(t, "http", "{"+plainHTTP+"}", Endpoint{Address: freeAddress(t)})
	require.Equal(t, oracle.Fail, do(t, c, "write", "k0", "1").Type)
}

func TestHTTPDropsALateAnswer(t *testing.T) {
	t.Parallel()
	ctx, timeOut := context.WithCancel(t.Context())
	gaveUp := make(chan struct{})
	c := open(t, "http", "{"+plainHTTP+"}", Endpoint{Address: listen(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/kv/1" {
			timeOut()
			<-gaveUp
		}
		fmt.Fprintf(w, `{"value": %s}`, r.URL.Path[len("/kv/"):])
	})})
	require.Equal(t, unknown("timeout"), c.Do(ctx, Request{F: "read", Key: "1"}))
	close(gaveUp)
	require.Equal(t, "2", must(t, c, "read", "2", ""))
}

func TestHTTPRequestAndRole(t *testing.T) {
	t.Parallel()
	sent := make(chan string, 1)
	address := listen(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent <- fmt.Sprint(r.Method, " ", r.URL, " ", r.Header.Get("X-Token"), " ", string(body))
		fmt.Fprint(w, `{"state": "primary"}`)
	})
	for state, want := range map[string]string{"primary": Leader, "other": Follower} {
		c := open(t, "http", `{`+plainHTTP+`, "headers": {"X-Token": {"env": "TOKEN"}},
			"role": {"path": "/status", "leader": [{"field": "state", "equals": "`+state+`"}]}}`,
			Endpoint{Address: address, Secrets: map[string]string{"TOKEN": "sesame"}})
		must(t, c, "cas", "k0", "[1,2]")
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
	e := Endpoint{Address: listen(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent <- fmt.Sprint(r.Method, " ", r.URL, " ", string(body))
		if r.URL.Path == "/sets/far" {
			http.Redirect(w, r, "http://n2:80/sets/far", http.StatusTemporaryRedirect)
		}
		fmt.Fprint(w, `{"got": [1, 2]}`)
	})}
	c := open(t, "http", `{"setup": [{"path": "/tables"}], "read": {"path": "/sets/$key", "value": "got"},
		"add": {"path": "/sets/$key", "body": "$value"}, "txn": {"path": "/txn", "body": "$value", "value": "got"}}`, e)
	require.NoError(t, c.(Preparer).Setup(t.Context()))
	require.Equal(t, "POST /tables ", <-sent)
	must(t, c, "add", "k0", "1")
	require.Equal(t, "POST /sets/k0 1", <-sent)
	require.Equal(t, "[1, 2]", must(t, c, FTxn, "", `[["r","k0",null]]`))
	require.Equal(t, `POST /txn [["r","k0",null]]`, <-sent)
	reply := do(t, c, "add", "far", "2")
	require.Equal(t, redirected("n2:80", reply.Error), reply)
}

func TestHTTPRefusesOptionsThatCannotWork(t *testing.T) {
	for options, want := range map[string]string{
		`"read": {"path": "kv/$key"}`:           "starts with /",
		`"read": {"path": "/kv"}`:               "must use $key",
		`"write": {"body": "$valeu"}`:           "cannot use $valeu",
		`"cas": {"mismatch": []}`:               "cas needs mismatch",
		`"role": {"path": "/status"}`:           "role needs leader",
		`"role": {"path": "/", "leader": [{}]}`: "would match them all",
		`"refused": [{"status": 99}]`:           "not an HTTP status",
		`"headers": {"A B": "c"}`:               "cannot be sent",
	} {
		_, err := OptionsOf(schema.Client{Type: "http", Options: json.RawMessage("{" + plainHTTP + "," + options + "}")})
		require.ErrorContains(t, err, want)
	}
}
