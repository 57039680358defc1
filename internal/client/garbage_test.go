package client

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// saying is a node that gives each reply on hearing its line, and hangs up after the one for last.
func saying(replies map[string]string, last string) Endpoint {
	return Endpoint{Address: "n1:1", Dial: func(context.Context, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			defer far.Close()
			for lines := bufio.NewScanner(far); lines.Scan(); {
				if reply, ok := replies[lines.Text()]; ok {
					if _, _ = io.WriteString(far, reply); lines.Text() == last {
						return
					}
				}
			}
		}()
		return near, nil
	}}
}

func TestHTTPTellsGarbageFromABrokenConnection(t *testing.T) {
	t.Parallel()
	const ok = "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s"
	for answer, garbage := range map[string]bool{
		"17 garbage\r\n\r\n": true,
		fmt.Sprintf(ok, maxAnswer+1, strings.Repeat("x", maxAnswer+1)): true,
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n":  true,
		"":                       false,
		"HTTP/1":                 false,
		fmt.Sprintf(ok, 9, "12"): false,
	} {
		reply := do(t, open(t, "http", "{"+plainHTTP+"}", saying(map[string]string{"": answer}, "")), "read", "k0", "")
		assert.Equal(t, garbage, reply.Malformed, "%.60q", answer)
		assert.Equal(t, !garbage, reply.Type == oracle.Fail, "%.60q", answer)
	}
}

func TestAWholeBodyIsNotCutDownToAValue(t *testing.T) {
	for body, want := range map[string]string{`"7"`: `7`, "7\n": `7`, `"7" junk`: `"7" junk`} {
		assert.Equal(t, want, string(httpValued{}.valueOf(answer{body: body}).Value))
	}
}

func TestRedisTellsGarbageFromAnError(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		workload, f, command, answer string
		garbage                      bool
	}{
		{Register, "read", "get", "*1\r\n:7\r\n", true},
		{Register, "read", "get", "nonsense\r\n", true},
		{Register, "read", "get", "-WRONGTYPE the key holds a hash\r\n", true},
		{Register, "write", "set", "+QUEUED\r\n", true},
		{Register, "write", "set", "$-1\r\n", true},
		{Set, "read", "smembers", ":7\r\n", true},
		{Set, "read", "smembers", "*-1\r\n", true},
		{Register, "read", "get", "-ERR busy\r\n", false},
		{Register, "read", "get", "$5\r\n12", false},
	} {
		e := saying(map[string]string{"hello": "-ERR unknown command\r\n", "ping": "+PONG\r\n", c.command: c.answer}, c.command)
		e.Workload = c.workload
		reply := do(t, open(t, "redis", `{}`, e), c.f, "k0", "1")
		assert.Equal(t, c.garbage, reply.Malformed, "%q: %s", c.answer, reply.Error)
		assert.Equal(t, !c.garbage, reply.Type == oracle.Fail, "%q", c.answer)
	}
}

func TestStoredTextCannotPoseAsOtherValues(t *testing.T) {
	assert.JSONEq(t, `[7, "8,9", "", "null"]`, string(storedList([]string{"7", "8,9", "", "null"})))
}

func TestAnEmptyTextCanBeAskedFor(t *testing.T) {
	var p []answerPattern
	assert.NoError(t, json.Unmarshal([]byte(`[{"field": "error", "equals": ""}]`), &p))
	assert.True(t, answer{status: 200, body: `{"error": ""}`}.matches(p))
	assert.False(t, answer{status: 200, body: `{"error": "busy"}`}.matches(p))
}

func TestOptionsThatWouldBeIgnoredAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"etcd", `{"password": "p"}`, "password needs user"},
		{"redis", `{"sentinel": {"password": "p"}}`, "sentinel needs both"},
		{"postgres", `{"settings": {"Default_Transaction_Isolation": "read committed"}}`, "use isolation"},
	} {
		_, err := OptionsOf(schema.Client{Type: c[0], Options: json.RawMessage(c[1])})
		assert.ErrorContains(t, err, c[2])
	}
}
