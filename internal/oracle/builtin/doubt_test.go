package builtin_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/oracle/builtin"
	"github.com/thesis/thesis/pkg/oracle"
)

func TestAHistoryThatObservesNothingDecidesNothing(t *testing.T) {
	for _, c := range []struct{ oracle, history, want string }{
		{"linearizable-kv", script("ok write 1", "fail read nil", "info read nil", "fail cas [1 2]"), "unknown"},
		{"linearizable-kv", script("ok write 1", "ok cas [1 2]"), "ok"},
		{"kv-append", script(`ok put "a"`, `ok append "b"`), "unknown"},
		{"list-append", script("ok txn []"), "unknown"},
		{"list-append", script("ok txn [[:append 1 1]]", "info txn [[:r 1 nil]]"), "unknown"},
		{"list-append", script("ok txn [[:append 1 1] [:r 2 nil]]"), "ok"},
		{"mutex", script("ok acquire nil"), "ok"},
	} {
		assert.Equal(t, c.want, outcome(builtin.Judge(request(t, c.oracle, "", c.history))), c.history)
	}
}

func TestAFileThatLeavesDoubtIsRefused(t *testing.T) {
	const (
		register = "linearizable-kv"
		written  = "0 :invoke :write 12\n0 :ok :write 12\n"
		logger   = "INFO jepsen.util - "
		begin    = "INFO jepsen.core - Running test:\n"
		waiting  = logger + "0 :invoke :read nil\n" + logger + "0 :ok :read nil\n" + logger + "1 :invoke :read nil\n"
		unread   = `{"process":0,"type":"invoke","f":"read"} {"process":0,"type":"ok","f":"read"}` + "\n"
	)
	for _, c := range []struct{ why, oracle, history, want, message string }{
		{"the values are in a field of another name", register, `{"process":0,"type":"invoke","f":"write","val":1}
			{"process":0,"type":"ok","f":"write","val":1}
			{"process":0,"type":"invoke","f":"read"}
			{"process":0,"type":"ok","f":"read","val":9}`, "invalid", `line 4: no successful read has a "value"`},
		{"a writer of JSON leaves out only null", register, unread + `{"process":0,"type":"invoke","f":"write","value":1}
			{"process":1,"type":"invoke","f":"read"} {"process":1,"type":"ok","f":"read","value":1}`, "ok", ""},
		{"only what is written is in another field", register, `{"process":0,"type":"invoke","f":"write","arg":1}
			{"process":0,"type":"ok"} {"process":0,"type":"invoke","f":"read"} {"process":0,"type":"ok","value":null}`,
			"invalid", `line 1: no write is invoked with a "value"`},
		{"so is what is added", "set", script("ok add", "ok read [1]"), "invalid", `line 1: no add is invoked with a "value"`},
		{"a write that timed out has its value too late", register, script("1 invoke write", "1 info write 1", "ok read 1"), "invalid", "line 1: no write"},
		{"one that succeeded has it in time", register, script("1 invoke write", "1 ok write 1", "ok read 1"), "ok", ""},
		{"a delete leaves out its null", register, script("ok write 1", "ok write", "ok read nil"), "ok", ""},
		{"a client with a name is no nemesis", register, `{:process "c1" :type :info :f :write :value 1}` + script("ok read 1"),
			"invalid", `line 1: process "c1" completes an operation that it did not invoke`},
		{"a final read is marked with a word", "set", script("ok add 1", `ok read [] :final "true"`, "ok read [1]"), "invalid", `line 3: final is "true"`},
		{"a nemesis may have any name", register, `{:process :chaos :type :info :f :kill}` + script("ok read nil"), "ok", ""},
		{"a transaction does not say what it read", "list-append", script("ok txn [[:append 1 1]]", "1 invoke txn [[:r 1 nil]]", "1 ok txn"),
			"invalid", "line 4: this completes a transaction without saying what it read"},
		{"a transaction need not repeat its appends", "list-append", script("1 invoke txn [[:append 1 1]]", "1 ok txn", "ok txn [[:r 1 [1]]]"), "ok", ""},

		{"a read need not be invoked with a value", "list-append", script("info txn [[:r 2] [:append 1 1] [:r 1]]", "1 invoke txn [[:r 1]]", "1 ok txn [[:r 1 [1]]]"), "ok", ""},
		{"but it must complete with one", "list-append", script("ok txn [[:r 1]]"), "invalid", "line 2: this completes with"},
		{"transactions need no invokes", "list-append", script("1 info txn [[:append 1 1] [:r 2]]", "1 ok txn [[:r 1 [1]]]"), "ok", ""},
		{"unless some have them", "list-append", script("1 ok txn [[:append 1 1]]", "ok txn [[:r 1 [1]]]"), "invalid", "line 2: this is an invoke, but line 1"},
		{"whichever comes first", "list-append", script("ok txn [[:append 1 1]]", "1 ok txn [[:r 1 [1]]]"), "invalid", "line 3: process 1 completes"},
		{"a read forgets its key", register, script("ok write [1 5]", "ok read [1 nil]", "1 invoke read nil", "1 ok read [1 5]"),
			"invalid", "line 6: this read is not invoked with [key value], as the read of line 3 is"},
		{"a write does", register, script("ok write 5", "ok read [1 nil]"), "invalid", "line 1: this write is not invoked with [key value]"},
		{"one register holds pairs", register, script("ok write [1 nil]", "1 invoke read nil", "1 ok read [1 nil]"), "ok", ""},

		{"EDN out of order", register, script("1 invoke read nil :index 2", "1 ok read nil :index 3", "2 invoke write 1 :index 0", "2 ok write 1 :index 1"),
			"invalid", "line 3: index 0 follows index 3"},
		{"an array out of order", register, `[{"index":1,"process":0,"type":"invoke","f":"read"},
			{"index":0,"process":0,"type":"ok","value":null}]`, "invalid", "line 2: index 0 follows index 1"},
		{"Jepsen's -1 is no index", register, script("ok read nil :index -1"), "ok", ""},

		{"a log's process has a name", register, written + "0 :invoke :read nil\n0 :ok :read 12\n:final :invoke :read nil\n:final :ok :read nil\n", "stale-read 2", ""},
		{"two operations share a line", register, waiting + logger + "0 :invoke :write 1 " + logger + "1 :ok :read 7\n", "invalid", "line 4: an operation is mixed"},
		{"a stack trace runs into one", register, waiting + "at jepsen.util$fcatch" + logger + "1 :ok :read 7\n", "invalid", "line 4: an operation is mixed"},
		{"a crash left zeros before one", register, written + "0 :invoke :read nil\n0 :ok :read 12\n0 :invoke :read nil\n\x00\x000 :ok :read nil\n",
			"invalid", "line 6: an operation is mixed"},
		{"one has lost its colons", register, written + "0 :invoke :read nil\n0 ok read nil\n", "invalid", "line 4: an operation is mixed"},
		{"an error names the other logger", register, waiting + "INFO jepsen.print 1 :ok :read 7 jepsen.util.Slow\n", "unwritten-value 1", ""},
		{"a log has two tests", register, begin + waiting + begin + logger + "0 :invoke :read nil\n", "invalid", "line 5: a second test begins"},
		{"a log ends within a number", register, written + "0 :invoke :read nil\n0 :ok :read 1", "invalid", "line 4: the file may be cut off"},
		{"a log ends within nil", register, "0 :invoke :read nil\n0 :ok :read ni", "invalid", "line 2: the file may be cut off"},
		{"a log only lacks its last line end", register, written + "0 :invoke :read nil\n0 :ok :read 12", "ok", ""},
		{"a line end removes the doubt", register, written + "0 :invoke :read nil\n0 :ok :read 1\n", "unwritten-value 1", ""},
	} {
		f := builtin.Judge(request(t, c.oracle, "", c.history))
		assert.Equal(t, c.want, outcome(f), "%s: %s", c.why, f.Message)
		assert.Contains(t, f.Message, c.message, c.why)
	}
}

func TestStringsThatAreNotUnicodeStayApart(t *testing.T) {
	for _, pair := range [][2]string{{`"\udc80"`, `"\udc81"`}, {`"\udc80"`, `"\ufffd"`}, {"\"\\n\xe8\"", "\"\\n\xe9\""}} {
		for name, fs := range map[string][2]string{"linearizable-kv": {"ok write ", "ok read "}, "kv-append": {"ok put ", "ok get "}} {
			assert.Equal(t, oracle.OK, builtin.Judge(request(t, name, "", script(fs[0]+pair[0], fs[1]+pair[0]))).Status, "%s: %q", name, pair)
			assert.Equal(t, oracle.Violation, builtin.Judge(request(t, name, "", script(fs[0]+pair[0], fs[1]+pair[1]))).Status, "%s: %q", name, pair)
		}
	}
}

func TestAFindingSaysWhatItAssumed(t *testing.T) {
	const unmarked, empty = "No read is marked final", "every read was empty"
	for _, c := range []struct {
		why, oracle, history, note string
		says                       bool
	}{
		{"a set's last read stands in", "set", script("ok add 1", "ok read []", "ok read [1]"), unmarked, true},
		{"no list is ever read", "list-append", script("ok txn [[:r 1 nil]]", "ok txn [[:append 1 1]]"), empty, true},
		{"one list is", "list-append", script("ok txn [[:append 1 1]]", "ok txn [[:r 1 [1]] [:r 2 nil]]"), empty, false},
		{"a set has a final read", "set", script("ok add 1", "ok read [1] :final true"), unmarked, false},
	} {
		message := builtin.Judge(request(t, c.oracle, "", c.history)).Message
		assert.Equal(t, c.says, strings.Contains(message, c.note), "%s: %s", c.why, message)
	}
}
