package log

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/pkg/oracle"
)

func sent(offset int, value string) string {
	return fmt.Sprintf("send [[:send 1 %s]] > [[:send 1 [%d %s]]]; ", value, offset, value)
}

func polled(records string) string { return "poll [[:poll]] > [[:poll {1 [" + records + "]}]]; " }

func TestKafkaVerdicts(t *testing.T) {
	const (
		a, b, c = "[0 :a]", "[2 :b]", "[3 :c]"
		rewind  = "info crash nil; 9 debug-topic-partitions [1] > {}; 9 seek assign [1]; 9 "
		blank   = "poll [[:poll]]; "
	)
	three, whole := sent(0, ":a")+sent(2, ":b")+sent(3, ":c"), rewind+polled(a+b+c)
	twice := func(first, second string) string {
		return "txn [[:poll] [:poll]] > [[:poll {1 [" + first + "]}] [:poll {1 [" + second + "]}]]; "
	}
	unsure := "1 info send [[:send 2 :x] [:send 1 :y]] > [[:send 2 :x] [:send 1 [1 :y]]]; "
	for script, want := range map[string]string{
		three + polled(a) + polled("") + polled(b+c):                "ok",
		sent(0, ":a") + polled(a) + sent(2, ":b") + polled(b):       "ok not-read-again",
		three + polled(b+c) + whole:                                 "ok",
		three + polled(a) + polled(c) + whole:                       "skipped-record",
		three + polled(a) + polled("") + polled(c) + whole:          "skipped-record",
		three + polled(a) + `assign ["1" 2]; ` + polled(c) + whole:  "skipped-record",
		three + polled(a) + "fail assign [2]; " + polled(c) + whole: "skipped-record",
		three + polled(a) + "assign [2]; " + polled(c) + whole:      "ok",
		three + polled(a+c):                                         "lost-send skipped-record",
		three + polled(a+b) + polled(b+c):                           "disordered-poll",
		three + polled(a+b) + "seek assign [1]; " + polled(a+b+c):   "ok",
		three + polled(b+a) + whole:                                 "disordered-poll",

		// A consumer that subscribes may be moved between polls, and within a transaction by a rebalance.
		three + "subscribe [1]; " + polled(a) + polled(c) + polled(b): "ok moved-consumers",
		three + "subscribe [1]; " + polled(a+c) + whole:               "skipped-record",
		three + twice(a, c) + whole:                                   "skipped-record",
		three + "subscribe [1]; rebalanced " + twice(a, c) + whole:    "ok moved-consumers unjudged-isolation",
		three + "rebalanced subscribe [1]; " + twice(a, c) + whole:    "skipped-record",

		// What does not succeed leaves a consumer where it was, unless its result is not known.
		three + polled(a) + "fail " + polled(b) + polled(b+c):       "ok",
		three + polled(a) + "fail " + polled(b) + polled(c) + whole: "skipped-record",
		three + polled(a) + "info " + polled(c) + whole:             "skipped-record",
		three + polled(a) + "fail " + blank + polled(c) + whole:     "ok moved-consumers",
		three + polled(a) + "fail " + blank + polled(a) + whole:     "disordered-poll",

		three + polled(b+c):                                                  "lost-send",
		three + "1 info " + blank + polled(b+c):                              "unknown",
		three + "1 info " + blank + rewind + polled(b+c) + "9 " + polled(""): "lost-send",
		three + polled(a+b):                                                  "unknown",
		three + polled(a+b) + polled(""):                                     "unknown",
		three + rewind + polled(a+b):                                         "unknown",
		three + rewind + "info " + blank:                                     "unknown",
		three + rewind + polled(a+b) + "9 poll [[:poll]] > [[:poll {}]]; ":   "lost-send",
		three + "assign [1]; " + polled(a+b) + polled(""):                    "lost-send",
		three + "assign [2]; " + polled(a+b) + polled(""):                    "unknown",
		"send [[:send 1 :a]]; " + polled(a):                                  "ok",
		"send [[:send 1 :a]]; " + rewind + polled(""):                        "lost-send",

		// A client that begins again must be shown again what was polled before.
		three + polled(a+b+c) + rewind + polled(""):                        "unknown",
		three + polled(a+b+c) + rewind + polled(b+c) + "9 " + polled(""):   "unknown",
		three + polled(a+b+c) + rewind + polled(b+c):                       "ok not-read-again",
		three + polled(a+b+c) + rewind + polled("") + "9 " + polled(a+b+c): "ok",

		// Final polls that stopped by themselves have caught up, whether or not their results are recorded.
		three + polled(a+b) + rewind + blank:                          "ok unrecorded-polls",
		three + polled(a+b) + rewind + strings.Repeat("9 "+blank, 10): "unknown",
		three + polled(a) + rewind + blank:                            "unknown",
		three + polled(a+b) + blank:                                   "unknown",
		three + polled(b+c) + rewind + blank:                          "lost-send",

		// A send of unknown outcome has its offset only once something shows that it took effect.
		three + unsure + whole: "ok unjudged-isolation",
		three + unsure + "poll [[:poll]] > [[:poll {2 [[0 :x]]}]]; " + whole: "lost-send skipped-record",

		sent(0, ":a") + "1 " + sent(0, ":b"):                         "inconsistent-offset",
		sent(0, ":a") + polled(a+"[1 :a]"):                           "duplicate-record",
		"fail send [[:send 1 :a]]; " + polled(a):                     "unwritten-value",
		sent(2, ":b") + sent(0, ":a") + "1 " + polled(a+b):           "disordered-send",
		sent(2, ":b") + "info send [[:send 1 :a]]; 1 " + polled(a+b): "disordered-send",
		"send [[:send 1 :b] [:send 1 :a]]; 1 " + polled(a+b):         "disordered-send",
		sent(2, ":b") + "1 " + sent(0, ":a") + polled(a+b):           "ok",
	} {
		text := inTurn(strings.TrimSuffix(script, "; "))
		f := asForeign(t, text, defaults)
		require.Equal(t, want, gist(f), "%s\n%s", script, f.Message)
		if f.Status != oracle.Violation {
			require.Error(t, confirmForeign(t, text, defaults, history.Witness(sample.Ops(text))), script)
		}
	}
}

// message is a value of a key at an offset.
type message struct{ key, offset, value int }

// call is an operation of a Kafka test: an assign, a send of one message, or a poll of some of one key.
type call struct {
	process  int
	f        string
	outcome  oracle.Type
	key      int
	messages []message
}

// kafkaRun makes a test in which two clients, and then a final one, use a store that sometimes errs.
func kafkaRun(rng *rand.Rand) (calls []call) {
	var logs [2][]message
	var places [3][2]int
	errs := func() bool { return rng.IntN(40) == 0 }
	poll := func(process, key, size int) {
		from := min(len(logs[key]), places[process][key])
		if errs() {
			from = rng.IntN(len(logs[key]) + 1)
		}
		page := slices.Clone(logs[key][from:min(len(logs[key]), from+size)])
		places[process][key] = from + len(page)
		if len(page) > 0 && errs() {
			at := rng.IntN(len(page))
			page = slices.Delete(page, at, at+1)
		}
		calls = append(calls, call{process, "poll", oracle.Ok, key, page})
	}
	for value := range 12 {
		switch process, key := rng.IntN(2), rng.IntN(2); rng.IntN(7) {
		case 0:
			calls, places[process][1-key] = append(calls, call{process, "assign", oracle.Ok, key, nil}), rng.IntN(3)
		case 1, 2, 3:
			poll(process, key, 1+rng.IntN(3))
		default:
			m := message{key, 2 * len(logs[key]), value}
			outcome := []oracle.Type{oracle.Ok, oracle.Ok, oracle.Fail}[rng.IntN(3)]
			if (outcome == oracle.Ok) != errs() {
				logs[key] = append(logs[key], m)
			}
			if errs() {
				m.offset = rng.IntN(5)
			} else if rng.IntN(6) == 0 {
				process, outcome = 10+value, oracle.Info
			}
			calls = append(calls, call{process, "send", outcome, key, []message{m}})
		}
	}
	for key := range 2 {
		calls = append(calls, call{2, "seek assign", oracle.Ok, key, nil})
		poll(2, key, 12)
		calls = append(calls, call{2, "poll", oracle.Ok, key, nil})
	}
	return calls
}

func (c call) String() string {
	head := fmt.Sprint(c.process, " ", strings.TrimPrefix(string(c.outcome), "ok"), " ", c.f)
	var pairs string
	for _, m := range c.messages {
		pairs += fmt.Sprintf("[%d %d]", m.offset, m.value)
	}
	switch {
	case c.f == "poll":
		return fmt.Sprintf("%s [[:poll]] > [[:poll {%d [%s]}]]", head, c.key, pairs)
	case c.f != "send":
		return fmt.Sprintf("%s [%d]", head, c.key)
	case c.outcome == oracle.Ok:
		return fmt.Sprintf("%s [[:send %d %d]] > [[:send %[2]d %[4]s]]", head, c.key, c.messages[0].value, pairs)
	}
	return fmt.Sprintf("%s [[:send %d %d]]", head, c.key, c.messages[0].value)
}

// validKafka applies Jepsen's definitions to every pair of messages.
func validKafka(calls []call) bool {
	var known []message
	shown := map[int]bool{}
	for _, c := range calls {
		for _, m := range c.messages {
			if c.outcome == oracle.Ok {
				known, shown[m.value] = append(known, m), shown[m.value] || c.f == "poll"
			}
		}
	}
	clash := func(a message) bool {
		return slices.ContainsFunc(known, func(b message) bool {
			return a.key == b.key && (a.offset == b.offset) != (a.value == b.value)
		})
	}
	type track struct {
		process, key int
		f            string
	}
	last := map[track]int{}
	for _, c := range calls {
		if strings.HasSuffix(c.f, "assign") {
			delete(last, track{c.process, 1 - c.key, "poll"})
			delete(last, track{c.process, 1 - c.key, "send"})
		}
		for _, m := range c.messages {
			if c.outcome != oracle.Ok {
				if c.outcome == oracle.Fail && shown[m.value] {
					return false
				}
				continue
			}
			before, follows := last[track{c.process, c.key, c.f}]
			skips := c.f == "poll" && slices.ContainsFunc(known, func(k message) bool {
				return k.key == m.key && before < k.offset && k.offset < m.offset
			})
			if !shown[m.value] || clash(m) || follows && (m.offset <= before || skips) {
				return false
			}
			last[track{c.process, c.key, c.f}] = m.offset
		}
	}
	return true
}

// rereadsAll reports whether the final client, which reads each key to its end, was shown every known message.
func rereadsAll(calls []call) bool {
	reread := map[message]bool{}
	for _, c := range calls {
		for _, m := range c.messages {
			if c.outcome == oracle.Ok {
				reread[m] = c.process == 2
			}
		}
	}
	return !slices.Contains(slices.Collect(maps.Values(reread)), false)
}

func TestKafkaTestsAreJudgedByJepsensDefinitions(t *testing.T) {
	met := map[string]int{}
	for seed := range sample.Rounds(600) {
		calls := kafkaRun(rand.New(rand.NewPCG(seed, 1)))
		lines := make([]string, len(calls))
		for i, c := range calls {
			lines[i] = c.String()
		}
		text := inTurn(strings.Join(lines, ";"))
		f := asForeign(t, text, defaults)
		if met[f.Class]++; validKafka(calls) {
			want := map[bool]oracle.Status{true: oracle.OK, false: oracle.Unknown}[rereadsAll(calls)]
			require.Equal(t, want, f.Status, "%s\n%s", f.Message, text)
			require.Error(t, confirmForeign(t, text, defaults, history.Witness(sample.Ops(text))), "%s", text)
		} else {
			require.Equal(t, oracle.Violation, f.Status, "%s", text)
		}
	}
	require.Greater(t, len(met), 3, met)
}

// anyKafka writes operations of every kind and outcome, whose results need make no sense.
func anyKafka(rng *rand.Rand) string {
	pick := func(words ...string) string { return words[rng.IntN(len(words))] }
	var lines []string
	for range 2 + rng.IntN(7) {
		head := pick("0 ", "0 ", "1 ") + pick("", "", "", "info ", "fail ")
		if rng.IntN(4) == 0 {
			lines = append(lines, head+pick("assign", "seek assign", "subscribe")+pick(" [0]", " [1]", " [0 1]"))
			continue
		}
		var asked, answered string
		for range 1 + rng.IntN(2) {
			key, value := rng.IntN(2), rng.IntN(5)
			record := func() string { return fmt.Sprintf("[%d %d]", value+rng.IntN(8)/7, value) }
			if send := fmt.Sprintf("[:send %d ", key); rng.IntN(2) == 0 {
				asked += fmt.Sprint(send, value, "]")
				answered += send + pick(record(), record(), fmt.Sprint(value)) + "]"
				continue
			}
			var page string
			for range rng.IntN(3) {
				page, value = page+record(), value+rng.IntN(3)
			}
			result := fmt.Sprintf("[:poll {%d [%s]}]", key, page)
			asked, answered = asked+"[:poll]", answered+pick(result, result, result, result, "[:poll]")
		}
		head += pick("", "", "", "rebalanced ")
		lines = append(lines, fmt.Sprintf("%stxn [%s] > [%s]", head, asked, answered))
	}
	return strings.Join(lines, ";")
}

func TestTheRunnerConfirmsEachWitnessOfAKafkaTest(t *testing.T) {
	met := map[string]bool{}
	for seed := range sample.Rounds(1000) {
		options := []string{defaults, `{"duplicates":"allow"}`}[seed%2]
		for _, a := range classesOf(asForeign(t, inTurn(anyKafka(rand.New(rand.NewPCG(seed, 1)))), options)) {
			met[a.Class] = true
		}
	}
	require.Greater(t, len(met), 5, met)
}
