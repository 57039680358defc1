package builtin_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/builtin"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/pkg/oracle"
)

func request(t testing.TB, name, options, text string) oracle.Request {
	t.Helper()
	path := filepath.Join(t.TempDir(), "history")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return oracle.Request{Oracle: name, History: path, Complete: true, Options: []byte(options)}
}

// script spells a history briefly. "1 invoke write 2" is one record, and
// "ok write 2" a whole operation.
func script(records ...string) string {
	var text strings.Builder
	for _, r := range records {
		process, rest := "99", r
		if r[0] <= '9' {
			process, rest, _ = strings.Cut(r, " ")
		}
		kind, rest, _ := strings.Cut(rest, " ")
		if process == "99" {
			fmt.Fprintf(&text, "{:process 99 :type :invoke :f :%s}\n", strings.Replace(rest, " ", " :value ", 1))
		}
		fmt.Fprintf(&text, "{:process %s :type :%s :f :%s}\n", process, kind, strings.Replace(rest, " ", " :value ", 1))
	}
	return text.String()
}

// outcome is the class of a violation and the size of its witness, or else the status.
func outcome(f oracle.Finding) string {
	if f.Status == oracle.Violation {
		return fmt.Sprint(f.Class, " ", len(f.Witness.Ops))
	}
	return string(f.Status)
}

func TestModels(t *testing.T) {
	const register, weak = "linearizable-kv", `{"consistency":"read-committed"}`
	counter := []string{"ok write 0"}
	for i := range 30 {
		counter = append(counter, fmt.Sprintf("ok cas [%d %d]", i, i+1))
	}
	counter = append(counter, "ok read 29")
	for _, c := range []struct{ why, oracle, options, history, want string }{
		{"a timeout may apply late", register, "", script("info write 1", "ok write 2", "ok read 2", "ok read 1"), "ok"},
		{"a timeout once seen has happened", register, "", script("info write 1", "ok read 1", "ok read nil"), "rolled-back-write 3"},
		{"a timeout applies once", register, "", script("ok write 0", "info write 1", "ok read 1", "ok write 0", "ok read 1"), "stale-read 4"},
		{"a failed cas says nothing", register, "", script("ok write 1", "fail cas [1 2]", "ok read 1"), "ok"},
		{"a failed write did not happen", register, "", script("fail write 1", "ok read 1"), "unwritten-value 2"},
		{"two cas from one value", register, "", script("ok write 1", "ok cas [1 2]", "ok cas [1 3]"), "lost-update 3"},
		{"a circle of cas", register, "", script("1 invoke cas [1 2]", "ok cas [2 1]", "1 ok cas [1 2]"), "unwritten-value 2"},
		{"a string is not a number", register, "", script("ok write 1", `ok read "1"`), "unwritten-value 1"},
		{"a delete repeats the first value", register, "", script("ok write 1", "ok write nil", "ok read nil"), "ok"},
		{"an initial value", register, `{"initial":0}`, script("ok read 0"), "ok"},
		{"an initial value is not nil", register, `{"initial":0}`, script("ok read nil"), "unwritten-value 1"},
		{"a world's witness is whole", register, "", script(counter...), "stale-read 32"},
		{"a brief one is not", register, `{"brief":true}`, script(counter...), "stale-read 3"},
		{"nothing succeeded", register, "", script("info write 1", "fail read nil"), "unknown"},
		{"another model's history", register, "", script("info add 1"), "invalid"},
		{"a malformed cas", register, "", script("ok cas 1"), "invalid"},
		{"an unknown option", register, `{"first":0}`, script("ok read nil"), "invalid"},
		{"too little memory", register, `{"max_memory":100}`, script("ok read nil"), "limit"},
		{"too few steps", register, `{"max_steps":2}`, script("ok write 1", "ok write 1", "ok read 1"), "limit"},
		{"no such oracle", "linearizable", "", "", "invalid"},
		{"an oracle without options", "no-crash", `{"a":1}`, "", "invalid"},

		{"appends", "kv-append", "", script("ok get nil", `ok put "a"`, `info append "b"`, `ok get "ab"`), "ok"},
		{"a lost append", "kv-append", "", script(`ok put "a"`, `ok append "b"`, `ok get "a"`), "impossible-read 3"},
		{"not a string", "kv-append", "", script("ok put 1"), "invalid"},

		{"a release that timed out", "mutex", "", script("ok acquire nil", "info release nil", "ok acquire nil"), "ok"},
		{"two holders", "mutex", "", script("ok acquire nil", "fail release nil", "ok acquire nil"), "two-holders 2"},
		{"a release of a free lock", "mutex", "", script("ok release nil"), "unheld-release 1"},

		{"a timed-out add may go either way", "set", "", script("ok add 1", "info add 2", "info add 3", "ok read #{1 3}"), "ok"},
		{"an earlier read may be stale", "set", "", script("ok add 1", "ok read []", "ok read [1]"), "ok"},
		{"a lost add", "set", "", script("ok add 1", "ok add 2", "ok read [1 2]", "ok read [2]"), "lost-add 2"},
		{"every final read counts", "set", "", script("ok add 1", "ok read [] :final true", "ok read [1] :final true"), "lost-add 2"},
		{"only final reads do", "set", "", script("ok add 1", "ok read [1] :final true", "ok read []"), "ok"},
		{"no read after an add", "set", "", script("ok read []", "ok add 1"), "unknown"},
		{"an add that overlaps the read", "set", "", script("1 invoke add 1", "ok read []", "1 ok add 1"), "unknown"},
		{"an element that nobody added", "set", "", script("ok read [1]", "ok read []"), "unwritten-value 1"},
		{"an add that failed", "set", "", script("fail add 1", "ok read [1]"), "unwritten-value 2"},
		{"one that failed later is not blamed", "set", "", script("ok read [1]", "fail add 1"), "unwritten-value 1"},
		{"an add yet to come", "set", "", script("ok read [1]", "ok add 1"), "unwritten-value 2"},
		{"a read that is no list", "set", "", script("ok read 1"), "invalid"},

		{"an element appended twice", "list-append", "", script("ok txn [[:append 1 1]]", "ok txn [[:append 1 1]]"), "invalid"},
		{"a failed append tried again", "list-append", "", script("fail txn [[:append 1 1]]", "ok txn [[:append 1 1] [:r 1 [1]]]"), "ok"},
		{"a stale read at a weak level", "list-append", weak, script("ok txn [[:append 1 1]]", "ok txn [[:r 1 []]]"), "ok"},
		{"a stale final read", "list-append", weak, script("ok txn [[:append 1 1]]", "ok txn [[:r 1 []]] :final true"), "lost-append 2"},
		{"a final read must hold a timeout that was read", "list-append", weak, script("info txn [[:append 1 1]]", "ok txn [[:r 1 [1]]]", "ok txn [[:r 1 []]] :final true"), "lost-append 3"},
		{"and the rest of its transaction", "list-append", weak, script("info txn [[:append 1 1] [:append 2 2]]", "ok txn [[:r 1 [1]]]", "ok txn [[:r 2 []]] :final true"), "lost-append 3"},
		{"but it may commit among the final reads", "list-append", weak, script("info txn [[:append 1 1]]", "ok txn [[:r 1 [1]]] :final true", "ok txn [[:r 1 []]] :final true"), "ok"},
		{"or after them", "list-append", weak, script("info txn [[:append 1 1]]", "ok txn [[:r 1 []]] :final true", "ok txn [[:r 1 [1]]]"), "ok"},
		{"a final read need not hold a timeout", "list-append", weak, script("ok txn [[:append 1 1]]", "info txn [[:append 1 2]]", "ok txn [[:r 1 [1]]] :final true"), "ok"},
		{"a step of another model", "list-append", "", script("ok txn [[:w 1 1]]"), "invalid"},
		{"an unknown level", "list-append", `{"consistency":"strong"}`, script("ok txn []"), "invalid"},
	} {
		f := builtin.Judge(request(t, c.oracle, c.options, c.history))
		require.Equal(t, c.want, outcome(f), "%s: %s", c.why, f.Message)
		require.NotEmpty(t, f.Message, c.why)
	}
}

func TestEachAnomalyIsForbiddenFromItsLevelOn(t *testing.T) {
	levels := []string{"read-committed", "snapshot-isolation", "serializable", "strict-serializable"}
	for _, c := range []struct {
		want string
		from int
		txns []string
	}{
		{"G0 3", 0, []string{"[:append :x 1] [:append :y 1]", "[:append :x 2] [:append :y 2]", "[:r :x [1 2]] [:r :y [2 1]]"}},
		{"G1b 2", 0, []string{"[:append :x 1] [:append :x 2]", "[:r :x [1]]"}},
		{"G1c 2", 0, []string{"[:append :x 1] [:r :y [1]]", "[:append :y 1] [:r :x [1]]"}},
		{"duplicate-elements 2", 0, []string{"[:append :x 1]", "[:r :x [1 1]]"}},
		{"incompatible-order 2", 0, []string{"[:append :x 1]", "[:append :x 2]", "[:r :x [1]]", "[:r :x [2]]"}},
		{"internal 1", 0, []string{"[:append :x 1] [:r :x nil]"}},
		{"internal 1", 1, []string{"[:append :x 1]", "[:r :x []] [:r :x [1]]"}},
		{"G-single 2", 1, []string{"[:append :x 1] [:append :y 1]", "[:r :x []] [:r :y [1]]"}},
		{"G-single 2", 1, []string{"[:r :x []] [:append :x 1]", "[:r :x []] [:append :x 2]"}},
		// Write skew, between transactions that also both append to a key which nobody reads.
		{"", 1, []string{"[:r :x []] [:append :y 1] [:append :z 1]", "[:r :y []] [:append :x 1] [:append :z 2]"}},
		{"G-nonadjacent 4", 1, []string{"[:append :x 1]", "[:append :y 1]", "[:r :x [1]] [:r :y []]", "[:r :x []] [:r :y [1]]"}},
		{"G2-item 2", 2, []string{"[:r :x []] [:append :y 1]", "[:r :y []] [:append :x 1]"}},
		{"G-single-realtime 2", 3, []string{"[:append :x 1]", "[:r :x []]"}},
	} {
		var records []string
		for _, txn := range c.txns {
			records = append(records, "ok txn ["+txn+"]")
		}
		for i, level := range levels {
			f := builtin.Judge(request(t, "list-append", `{"consistency":"`+level+`"}`, script(records...)))
			if i < c.from {
				require.Equal(t, oracle.OK, f.Status, "%s: %v", level, c.txns)
				continue
			}
			require.Equal(t, oracle.Violation, f.Status, "%s: %v", level, c.txns)
			require.Contains(t, outcome(f), c.want, "%s: %v", level, c.txns)
		}
	}
}

func TestAWorldsSetIsJudgedOnlyByMarkedReads(t *testing.T) {
	req := request(t, "set", "", script("ok add 1", "ok read []"))
	require.Equal(t, oracle.Violation, builtin.Judge(req).Status)
	broken, world := req, req
	broken.Complete, world.World = false, "world.thesis"
	require.Equal(t, oracle.Unknown, builtin.Judge(broken).Status)
	require.Equal(t, oracle.Unknown, builtin.Judge(world).Status)
}

func TestFindingsDoNotDependOnTheHost(t *testing.T) {
	var records []oracle.Record
	for key := range uint64(12) {
		part := sample.Record(sample.Shape{Seed: key, Ops: 200, Clients: 5, Info: 0.02}, &sample.Register{Values: 4})
		for i, r := range part {
			if key > 4 && i > 200 && r.F == "read" && r.Type == oracle.Ok {
				r.Value = []byte("0")
			}
			r.Index, r.Key = int64(len(records)), fmt.Sprint(key)
			records = append(records, r)
		}
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for n, want := range map[int]oracle.Status{2000: oracle.OK, len(records): oracle.Violation} {
		req := request(t, "linearizable-kv", "", string(sample.Lines(records[:n])))
		first := builtin.Judge(req)
		require.Equal(t, want, first.Status)
		for procs := 1; procs <= 6; procs++ {
			runtime.GOMAXPROCS(procs)
			require.Equal(t, first, builtin.Judge(req))
		}
	}
}

// FuzzModels checks that no file makes a model panic, or fail a history without a witness.
func FuzzModels(f *testing.F) {
	names := []string{"linearizable-kv", "kv-append", "mutex", "set", "list-append"}
	for i, text := range []string{
		"1 :invoke :write 1\n2 :invoke :cas [1 2]\n2 :ok :cas nil\n2 :invoke :write 1\n2 :ok :write 1\n2 :invoke :read nil\n2 :ok :read 2\n",
		"1 :invoke :put :a\n2 :invoke :append :b\n2 :ok :append nil\n2 :invoke :get nil\n2 :ok :get :ab\n",
		"1 :invoke :acquire nil\n2 :invoke :release nil\n2 :ok :release nil\n1 :ok :acquire nil\n",
		"1 :invoke :add [1 1]\n1 :ok :add nil\n1 :invoke :read [1 nil]\n1 :ok :read [1 [1]]\n",
		"1 :invoke :txn [[:append 1 1] [:r 2 [1]]]\n1 :ok :txn nil\n1 :invoke :txn [[:r 1 []] [:append 2 1] [:append 1 2]]\n1 :ok :txn nil\n",
	} {
		f.Add(uint8(i), text)
	}
	req := request(f, "", `{"max_steps":100000}`, "")
	f.Fuzz(func(t *testing.T, model uint8, text string) {
		req.Oracle = names[int(model)%len(names)]
		require.NoError(t, os.WriteFile(req.History, []byte(text), 0o600))
		finding := builtin.Judge(req)
		require.NotContains(t, finding.Message, "Porcupine did not confirm")
		if finding.Status == oracle.Violation {
			require.NotEmpty(t, finding.Witness.Ops)
		}
		require.NotEmpty(t, sample.JSON(finding))
	})
}
