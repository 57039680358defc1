package builtin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/oracle/builtin"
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
		unread   = `{"process":0,"type":"invoke","f":"read"} {"process":0,"type":"ok","f":"read"}` + "\n"
	)
	for _, c := range []struct{ why, oracle, history, want, message string }{
		{"the values are in a field of another name", register, `{"process":0,"type":"invoke","f":"write","val":1}
			{"process":0,"type":"ok","f":"write","val":1}
			{"process":0,"type":"invoke","f":"read"}
			{"process":0,"type":"ok","f":"read","val":9}`, "invalid", `line 4: no successful read has a "value"`},
		{"a writer of JSON leaves out only null", register, unread + `{"process":0,"type":"invoke","f":"write","value":1}
			{"process":1,"type":"invoke","f":"read"} {"process":1,"type":"ok","f":"read","value":1}`, "ok", ""},
		{"a transaction does not say what it read", "list-append", script("ok txn [[:append 1 1]]", "1 invoke txn [[:r 1 nil]]", "1 ok txn"),
			"invalid", "line 4: this completes a transaction without saying what it read"},
		{"a transaction need not repeat its appends", "list-append", script("1 invoke txn [[:append 1 1]]", "1 ok txn", "ok txn [[:r 1 [1]]]"), "ok", ""},

		{"EDN out of order", register, script("1 invoke read nil :index 2", "1 ok read nil :index 3", "2 invoke write 1 :index 0", "2 ok write 1 :index 1"),
			"invalid", "line 3: index 0 follows index 3"},
		{"an array out of order", register, `[{"index":1,"process":0,"type":"invoke","f":"read"},
			{"index":0,"process":0,"type":"ok","value":null}]`, "invalid", "line 2: index 0 follows index 1"},
		{"Jepsen's -1 is no index", register, script("ok read nil :index -1"), "ok", ""},

		{"a log's process has a name", register, written + "0 :invoke :read nil\n0 :ok :read 12\n:final :invoke :read nil\n:final :ok :read nil\n", "stale-read 2", ""},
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
