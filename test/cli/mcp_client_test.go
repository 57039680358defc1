package cli

import (
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/test/harness"
)

// mcpClient is the SDK's client, connected to a real thesis mcp.
type mcpClient struct {
	*sdk.ClientSession
	t *testing.T
	// server's stdout is the progress that it has reported.
	server *harness.Command
}

func mcp(p *harness.Project, args ...string) *mcpClient {
	p.T.Helper()
	server := &harness.Command{
		Cmd: exec.Command(filepath.Join(harness.Bin, "thesis"), append([]string{"mcp", "-C", p.Dir}, args...)...),
		T:   p.T,
	}
	server.Dir, server.Env, server.Stderr = harness.Bin, append(harness.FixedEnv(p.Dir), p.Env...), &server.Err
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, req *sdk.ProgressNotificationClientRequest) {
			_, _ = server.Out.Write([]byte(req.Params.Message + "\n"))
		},
	})
	session, err := client.Connect(p.T.Context(),
		&sdk.CommandTransport{Command: server.Cmd, TerminateDuration: time.Minute}, nil)
	require.NoError(p.T, err, &server.Err)
	p.T.Cleanup(func() { _ = session.Close() })
	return &mcpClient{session, p.T, server}
}

func (c *mcpClient) send(ctx context.Context, tool string, args any) (*sdk.CallToolResult, error) {
	params := &sdk.CallToolParams{Name: tool, Arguments: args}
	params.SetProgressToken("progress")
	return c.CallTool(ctx, params)
}

// call decodes a tool's reply, and returns its text.
func (c *mcpClient) call(tool string, args, reply any) string {
	c.t.Helper()
	result, err := c.send(c.t.Context(), tool, args)
	require.NoError(c.t, err, &c.server.Err)
	require.Len(c.t, result.Content, 1)
	text := result.Content[0].(*sdk.TextContent).Text
	require.NoError(c.t, json.Unmarshal([]byte(text), reply), text)
	require.Equal(c.t, strings.HasPrefix(text, `{"ok":false`), result.IsError, text)
	return text
}

func (c *mcpClient) awaitProgress(text string) {
	c.t.Helper()
	require.Eventually(c.t, func() bool { return strings.Contains(c.server.Out.String(), text) }, time.Minute,
		5*time.Millisecond, "no %q", text)
}

type mcpReply struct {
	OK       bool
	Verdicts map[string]int
	Calls    []struct {
		Call                                   int
		Command, Verdict, Reason, Run, Refused string
	}
	Note, End, Ceiling, Error string
	Line                      int
	Read                      map[string]any
	Console                   []string
	Result                    json.RawMessage
	text                      string
}

func (c *mcpClient) exec(program string) (reply mcpReply) {
	c.t.Helper()
	reply.text = c.call("thesis_exec", map[string]any{"program": program}, &reply)
	return reply
}

// returns runs a program that must return, and decodes its result.
func (c *mcpClient) returns(program string, result any) mcpReply {
	c.t.Helper()
	reply := c.exec(program)
	require.True(c.t, reply.OK, reply.text)
	require.NoError(c.t, json.Unmarshal(reply.Result, result), reply.text)
	return reply
}

type mcpAnswer struct {
	OK             bool
	Error, Verdict string
}

// answer is what a program gets from one call.
func (c *mcpClient) answer(call string) (answer mcpAnswer) {
	c.t.Helper()
	c.returns("const {ok, error, verdict} = "+call+"; return {ok, error, verdict}", &answer)
	return answer
}

type mcpPage[T any] struct {
	OK           bool
	Error, World string
	Value        json.RawMessage
	Items        []T
	Next         int
}

// mcpItems follows a query through all its pages.
func mcpItems[T any](c *mcpClient, query map[string]any) (all []T, pages int) {
	c.t.Helper()
	for query["cursor"] = 0; ; pages++ {
		var page mcpPage[T]
		text := c.call("thesis_evidence", query, &page)
		require.True(c.t, page.OK, text)
		require.Less(c.t, len(text), 25<<10)
		if all, query["cursor"] = append(all, page.Items...), page.Next; page.Next == 0 {
			return all, pages + 1
		}
	}
}
