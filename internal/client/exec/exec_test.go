package exec

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/client/clienttest"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/internal/workload/set"
	"github.com/thesis/thesis/pkg/oracle"
)

// printing opens an exec client whose program prints a text after one request, and exits.
func printing(t *testing.T, text string) client.Client {
	t.Helper()
	return clienttest.Open(t, Type, `{"command": ["c"]}`, client.Endpoint{Run: func(_ context.Context, _ []string, stdin io.Reader, stdout io.Writer) error {
		bufio.NewScanner(stdin).Scan()
		fmt.Fprint(stdout, text)
		return errors.New("exited with status 3")
	}})
}

func TestExecBelievesOnlyAnAnswerToItsRequest(t *testing.T) {
	for line, why := range map[string]string{
		`{"id":2,"type":"ok","value":5}`:              "the id must be 1",
		`{"type":"ok","value":5}`:                     "the id must be 1",
		`{"id":"1","type":"ok","value":5}`:            "id cannot be a JSON string",
		`{"id":1,"type":"ok"}`:                        "needs a value",
		`{"id":1,"type":"OK","value":5}`:              "the type must be",
		`{"id":1,"type":"unsupported"}`:               "read is not optional",
		`{"id":1,"type":"ok","key":"k1","value":5}`:   "another operation",
		`{"id":1,"type":"ok","value":5,"error":"x"}`:  "cannot have an error",
		`{"id":1,"type":"info","redirect":"n2"}`:      "only a fail",
		`{"id":1,"type":"ok","value":5} and so forth`: "stray output",
		`connecting...`:                               "stray output",
		``:                                            "stray output",
	} {
		reply := clienttest.Do(t, printing(t, line+"\n"), register.Read, "k0", "")
		require.Equal(t, oracle.Info, reply.Type, line)
		require.True(t, reply.Malformed, line)
		require.Contains(t, reply.Error, why)
		require.Contains(t, reply.Error, "`"+line+"`")
	}
	require.Equal(t, client.Malformed(`the client exited with status 3, with no answer to {"id":1,"f":"read","key":"k0"}`), clienttest.Do(t, printing(t, ""), register.Read, "k0", ""))
	require.Contains(t, clienttest.Do(t, printing(t, strings.Repeat("x", client.MaxAnswer+1)), register.Read, "k0", "").Error, "a line of more than")
}

func TestExecAnswers(t *testing.T) {
	require.Equal(t, "null", clienttest.Must(t, printing(t, "\ufeff"+`{"id":1,"type":"ok","value":null,"error":null}`+"\r\n"), register.Read, "k0", ""))
	require.Equal(t, client.Redirected("n2:1", "moved"), clienttest.Do(t, printing(t, `{"id":1,"type":"fail","error":"moved","redirect":"n2:1"}`), register.Write, "k0", "1"))
	require.True(t, clienttest.Do(t, printing(t, `{"id":1,"type":"ok","value":false}`), register.CAS, "k0", "[1,2]").Malformed)
	const unsupported = `{"id":1,"type":"unsupported"}`
	require.Equal(t, client.Refused(client.ErrUnsupported), clienttest.Do(t, printing(t, unsupported), register.CAS, "k0", "[1,2]"))
	// An error that a client passes on from its system waives nothing.
	const relayed = `{"id":1,"type":"fail","error":"unsupported"}`
	require.Equal(t, client.Refused(`the error "unsupported"`), clienttest.Do(t, printing(t, relayed), register.CAS, "k0", "[1,2]"))
	require.Error(t, printing(t, relayed).(client.Preparer).Setup(t.Context()))
	require.NoError(t, printing(t, unsupported).(client.Preparer).Setup(t.Context()))
	_, err := printing(t, unsupported).Role(t.Context())
	require.ErrorIs(t, err, errors.ErrUnsupported)
	_, err = printing(t, `{"id":1,"type":"ok","value":"primary"}`).Role(t.Context())
	require.ErrorAs(t, err, new(client.ProtocolError))
}

func TestExecReplacesItsProcessAfterATimeout(t *testing.T) {
	ctx, timeOut := context.WithCancel(t.Context())
	killed := make(chan []string)
	c := clienttest.Open(t, Type, `{"command": ["c"], "options": {"keys": [{"env": "K"}]}}`, client.Endpoint{
		Address: "n1:1", Nodes: []string{"n1:1", "n2:1"}, Workload: set.Type.Name, Secrets: map[string]string{"K": "sesame"},
		Run: func(life context.Context, env []string, stdin io.Reader, stdout io.Writer) error {
			if request, _ := bufio.NewReader(stdin).ReadString('\n'); strings.Contains(request, `"id":2`) {
				fmt.Fprintln(stdout, `{"id":2,"type":"ok"}`)
				return nil
			}
			timeOut()
			<-life.Done()
			killed <- env
			return life.Err()
		},
	})
	require.Equal(t, client.Unknown("timeout"), c.Do(ctx, set.Read.On("k0", nil)))
	require.Equal(t, []string{"THESIS_NODE=n1:1", "THESIS_NODES=n1:1,n2:1", `THESIS_OPTIONS={"keys":["sesame"]}`, "THESIS_WORKLOAD=set"}, <-killed)
	clienttest.Must(t, c, set.Add, "k0", "1")
}
