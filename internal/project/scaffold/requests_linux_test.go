package scaffold

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
)

func TestRequestsBearAnOutageButNotForEver(t *testing.T) {
	testenv.NeedProgram(t, "curl")
	t.Setenv("TMPDIR", t.TempDir())
	var errorsLeft atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/work" {
			w.WriteHeader(http.StatusNotFound)
		} else if errorsLeft.Add(-1) >= 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	script := string(propose(t, webService).Files[RequestFile])
	run := func(args ...string) (string, error) {
		out, err := exec.CommandContext(t.Context(), "sh", append([]string{"-c", script, "sh"}, args...)...).Output()
		return string(out), err
	}

	out, err := run("choose", server.URL, "/")
	require.Error(t, err)
	require.Contains(t, out, "no path works")
	_, err = run("choose", server.URL, "/", "/work")
	require.NoError(t, err)

	errorsLeft.Store(1)
	_, err = run("ask", "60")
	require.NoError(t, err)
	errorsLeft.Store(1)
	out, err = run("ask", "0")
	require.Error(t, err)
	require.Contains(t, out, "/work worked at first, and now has failed for 0 s: 503")
}
