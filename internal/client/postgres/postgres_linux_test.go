package postgres

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/client/clienttest"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/pkg/oracle"
)

func startPostgres(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "thesis-pg-") //nolint:usetesting // the folder above t.TempDir is private
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(testenv.NeedPostgres(t), name), args...)
		if cmd.Dir = dir; os.Geteuid() == 0 {
			const nobody = 65534
			require.NoError(t, os.Chown(dir, nobody, nobody))
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		return cmd
	}
	out, err := command("initdb", "-D", "data", "--username=postgres", "--auth=trust", "--no-locale", "--no-sync").CombinedOutput()
	require.NoError(t, err, string(out))
	address := clienttest.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	clienttest.Serve(t, address, command("postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", port, "-k", ""))
	probe := clienttest.Open(t, Type, `{}`, client.Endpoint{Address: address})
	require.Eventually(t, func() bool { _, err := probe.Role(t.Context()); return err == nil }, clienttest.Patience, 10*time.Millisecond)
	return address
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	e := client.Endpoint{Address: startPostgres(t)}
	clienttest.BehavesInEveryWorkload(t, Type, `{}`, e)

	t.Run("only what no entrypoint can change is permanent", func(t *testing.T) { testRemedies(t, e) })

	t.Run("a write is unknown once its COMMIT is sent", func(t *testing.T) { testLostCommits(t, e) })
	t.Run("transfers that overlap", func(t *testing.T) { testOverlappingTransfers(t, e) })
	t.Run("a dequeue skips an element that another has locked", func(t *testing.T) { testSkipLocked(t, e) })
	t.Run("two sends cannot take one offset", func(t *testing.T) { testOverlappingSends(t, e) })

	// A trigger that fires at the COMMIT shows what each error there is taken for.
	e.Workload = register.Type.Name
	c := clienttest.Open(t, Type, `{"isolation": "REPEATABLE READ", "settings": {"application_name": "mine"}, "setup": [
		"CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF NEW.k = 'level' THEN RAISE '% %', current_setting('transaction_isolation'), current_setting('application_name'); ELSIF NEW.k LIKE '4%' THEN RAISE 'no' USING errcode = NEW.k; END IF; RETURN NEW; END $$",
		"CREATE CONSTRAINT TRIGGER t AFTER INSERT ON thesis_register INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION f()"]}`, e)
	require.NoError(t, c.(client.Preparer).Setup(t.Context()))
	require.Equal(t, client.Refused(client.ErrConflict), clienttest.Do(t, c, register.Write, "40001", "1"))
	require.Equal(t, oracle.Info, clienttest.Do(t, c, register.Write, "40003", "1").Type)
	require.Contains(t, clienttest.Do(t, c, register.Write, "level", "1").Error, "repeatable read mine")
	require.Equal(t, oracle.Fail, clienttest.Do(t, c, register.Write, "k9", "no number").Type)
	require.Equal(t, "null", clienttest.Must(t, c, register.Read, "k9", ""))

	for lost, want := range map[string]struct {
		outcome oracle.Type
		value   string
	}{"INSERT": {oracle.Fail, "null"}, "COMMIT": {oracle.Info, "7"}} {
		var sent atomic.Int64
		e.Dial = clienttest.LoseReply(lost, &sent)
		require.Equal(t, want.outcome, clienttest.Do(t, clienttest.Open(t, Type, `{}`, e), register.Write, "lost-"+lost[:1], "7").Type)
		require.EqualValues(t, 1, sent.Load())
		require.Equal(t, want.value, clienttest.Must(t, c, register.Read, "lost-"+lost[:1], ""))
	}
}

func testRemedies(t *testing.T, e client.Endpoint) {
	e.Workload = register.Type.Name
	for given, want := range map[string]client.Outlook{
		`{"setup": ["SELECT 1", "SELEC 1"]}`:                            client.Permanent,
		`{"settings": {"synchronous_comit": "on"}}`:                     client.Permanent,
		`{"settings": {"synchronous_commit": "maybe"}}`:                 client.Permanent,
		`{"settings": {"shared_buffers": "1GB"}}`:                       client.Permanent,
		`{"settings": {"default_tablespace": "later"}}`:                 client.MayClear,
		`{"setup": ["SELECT made_later()"]}`:                            client.MayClear,
		`{"setup": ["INSERT INTO thesis_register VALUES ('a', 1, 2)"]}`: client.MayClear,
		`{"setup": ["DO $$ BEGIN EXECUTE 'SELEC'; END $$"]}`:            client.MayClear,
		`{"database": "later"}`:                                         client.MayClear,
		`{"user": "later"}`:                                             client.MayClear,
	} {
		err := clienttest.Open(t, Type, given, e).(client.Preparer).Setup(t.Context())
		require.Error(t, err, given)
		remedy := client.RemedyFor(&options{}, err.Error())
		assert.Equal(t, want, remedy.Outlook, err)
		assert.NotEmpty(t, remedy.Hint, err)
	}
}
