package scaffold

import (
	"fmt"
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
	var errorsLeft, failEvery, requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/work" {
			w.WriteHeader(http.StatusNotFound)
		} else if n := failEvery.Load(); errorsLeft.Add(-1) >= 0 || n > 0 && requests.Add(1)%n == 0 {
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
	_, err = run("choose", server.URL, "/", server.URL, "/work")
	require.NoError(t, err)

	errorsLeft.Store(3)
	_, err = run("ask", "60")
	require.NoError(t, err)
	errorsLeft.Store(1)
	failEvery.Store(10)
	out, err = run("ask", "0")
	require.Error(t, err, "one request in ten fails for good")
	require.Contains(t, out, "/work worked at first, and after 0 s still fails, always or now and then: 503")
}

func TestASuiteThatHasFailedMustPassManyTimes(t *testing.T) {
	for fails, passes := range map[string]bool{"n == 1": true, "n % 10 == 1": false} {
		suite := fmt.Sprintf(`n=0; suite() { n=$((n + 1)); return $((%s)); }; `, fails)
		err := exec.CommandContext(t.Context(), "sh", "-c", suite+fmt.Sprintf(suiteScript, 0), "sh", "suite").Run()
		require.Equal(t, passes, err == nil, fails)
	}
}
