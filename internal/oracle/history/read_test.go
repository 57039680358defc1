package history_test

import (
	"bytes"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/pkg/oracle"
)

func read(text string) ([]*history.Op, error) {
	ops, _, err := history.Read(strings.NewReader(text), math.MaxInt64)
	return ops, err
}

// gist is what a checker sees of a history.
func gist(t *testing.T, text string) (gist []string) {
	t.Helper()
	ops, err := read(text)
	require.NoError(t, err, history.Brief([]byte(text)))
	for _, op := range ops {
		gist = append(gist, string(op.Type)+" "+op.F+" "+string(op.Value))
	}
	return gist
}

const lines = `{"process":0,"type":"invoke","f":"cas","value":[1,2]}
{"process":1,"type":"invoke","f":"read","value":null}
{"process":0,"type":"info","f":"cas","value":[1,2]}
{"process":1,"type":"ok","f":"read","value":2}
{"process":2,"type":"invoke","f":"write","value":"a"}
`

var forms = map[string]string{
	"JSON Lines": lines,
	"JSON array": "[" + strings.ReplaceAll(strings.TrimSpace(lines), "\n", ",\n") + "]",
	"loose JSON": `{ "value": [ 1.0, 20e-1 ], "f": ":cas", "extra": {"a": [true]}, "type": ":invoke", "process": "a" }

		{"process": "nemesis", "type": "info"} {"process": "1", "type": "invoke", "f": "read"}
		{"process": "a", "type": "info"}
		{"process": 1, "type": "ok", "value": 2}
		{"process": 2, "type": "invoke", "f": "write", "value": "\u0061"}`,
	"EDN": `; a comment, with a " and a {
		[#jepsen.history.Op{:process 0 :type :invoke :f :cas :value (+1 2N) :time 9}
		 {:process :nemesis, :type :info, :value {"n1" #{"n2"}, [1] #object[Foo 0x1f "x"], :re #"\d"}}
		 #_{:process 9}
		 {:process 1, :type :invoke, :f :read, :value 7, :time 3}
		 {:process 0, :type :info, :f :cas, ; why
		  :value :timed-out, :error [java.net.Socket <init> \" ##NaN #inst "2020"]}
		 {:process 1, :type :ok, :f :read, :value 2}
		 {:process 2, :type :invoke, :f :write, :value :a}]`,
	"Jepsen log": `[main] INFO jepsen.core - Running test {:name "x"
		INFO  jepsen.util - 0	:invoke	:cas	[1 2]
		INFO  jepsen.util - :nemesis	:info	:start	"Cut off {
		2020-01-02 03:04:05,678{GMT}	INFO	[jepsen worker 1] jepsen.util: 1	:invoke	:read	nil
		WARN  jepsen.core - Process 0 indeterminate
		INFO  jepsen.util - 0   :info   :cas   :timed-out  indeterminate: read ) timed out
		INFO  jepsen.util - 1	:ok	:read	2
		INFO  jepsen.util - 2	:invoke	:write	"a"
		1	:invoke	:read	nil
		3 tests ran`,
	"history.txt": "0\t:invoke\t:cas\t[1 2]\n1\t:invoke\t:read\tnil\n0\t:info\t:cas\t[1 2]\n1\t:ok\t:read\t2\n2\t:invoke\t:write\t:a\n",
}

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return b.String()
}

func zstded(t *testing.T, text string) string {
	t.Helper()
	w, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	return string(w.EncodeAll([]byte(text), nil))
}

func TestEveryFormReadsAlike(t *testing.T) {
	want := []string{"info cas [1,2]", "ok read 2", `info write "a"`}
	for name, text := range forms {
		t.Run(name, func(t *testing.T) {
			wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			require.NoError(t, err)
			for _, saved := range []string{
				text, wide, gzipped(t, text), zstded(t, "\ufeff"+text),
				"\ufeff\r\n" + strings.ReplaceAll(text, "\n", "\r\n\r\n"),
				strings.ReplaceAll(text, "\n", "\r"),
				strings.Repeat("\n", 300_000) + text,
			} {
				require.Equal(t, want, gist(t, saved))
			}
		})
	}
}

// Padding moves the edge of the reader's buffer through every byte of each form.
func TestTheBuffersEdgeChangesNothing(t *testing.T) {
	t.Parallel()
	for _, text := range forms {
		want := gist(t, text)
		first, rest, _ := strings.Cut(text, "\n")
		for i := range int(sample.Rounds(uint64(len(rest)))) {
			pad := 128<<10 - len(text) + i
			require.Equal(t, want, gist(t, first+"\n"+strings.Repeat(" ", pad)+rest))
		}
	}
}

// The reader expects each record to be laid out as the last was.
func TestARecordMayDifferFromTheLast(t *testing.T) {
	const first = `{:process 0 :type :invoke :f"write" :value 1}`
	require.Equal(t, []string{"ok write 1"}, gist(t, first+`{:process 0 :type :ok :fast 1 :values 2}`))
	_, err := read(first + `{:value 1 :type :ok :process 0 :value 1}`)
	require.ErrorContains(t, err, `the record has "value" twice`)
}

func TestAWorldsHistoryReadsAsPairDoes(t *testing.T) {
	records := sample.Record(sample.Shape{Ops: 3000, Clients: 9, Info: 0.1}, &sample.Register{})[:5995]
	records = append(records,
		oracle.Record{Index: 5995, Process: 99, Type: oracle.Invoke, F: "read", Key: "k<", Value: []byte("null"), Final: true},
		oracle.Record{Index: 5996, Process: 99, Type: oracle.Ok, F: "read", Key: "k<", Value: []byte(`{"b":1.0,"a":"\u003c"}`), Node: "n2", Error: "é\n"})
	want, err := oracle.Pair(records)
	require.NoError(t, err)
	ops, _, err := history.Read(iotest.HalfReader(bytes.NewReader(sample.Lines(records))), math.MaxInt64)
	require.NoError(t, err)
	require.Equal(t, want, history.Witness(ops).Ops)
}

func TestBadFilesAreRefusedWithTheirLine(t *testing.T) {
	const (
		write = `{"process":0,"type":"invoke","f":"write","key":"a","value":1}` + "\n"
		txn   = "{:process 0 :type :invoke :value [[:r 1 nil] [:append 1 2]]}\n"
	)
	for text, want := range map[string]string{
		write + `{"process":0,"type":"ok","f":"wr`:                  "line 2: the file ends in the middle",
		write + `{"process":0,"type":"ok","value":nu`:               "line 2: the file ends in the middle",
		write + "\n" + `{"process":0 "type":"ok"}`:                  `line 3: found "\"" where "," or "}"`,
		write + `{"process":0,"type":"ok",}`:                        "line 2: found",
		write + `{"process":0,"type":"ok","value":01}`:              `line 2: "01" is not a JSON value`,
		write + "\x00\x00\x00":                                      `line 2: found "\x00"`,
		write + write:                                               "line 2: process 0 invokes an operation while that of line 1",
		write + `{"process":1,"type":"ok"}`:                         "line 2: process 1 completes an operation that it did not invoke",
		write + `{"process":0,"type":"ok","f":"read"}`:              `line 2: this completes "read"`,
		write + `{"process":0,"type":"ok","key":"b"}`:               `line 2: this completes an operation on key "b"`,
		write + `{"process":0,"type":"ok","value":2}`:               "line 2: this completes with the value 2",
		write + `{"process":0,"type":"done"}`:                       `line 2: the type is "done"`,
		write + `{"process":0,"type":"ok","type":"fail"}`:           `line 2: the record has "type" twice`,
		write + `{"type":"ok"}`:                                     "line 2: an operation needs",
		"[" + write:                                                 `line 2: the file ends before its closing "]"`,
		"[" + write + write + "]":                                   `line 2: found "{" where "," or "]"`,
		"[" + txn + "]\n[]":                                         "line 3: found",
		txn + "{:process 0 :type :ok :value [[:r 1 [2]]]}":          "line 2: this completes with the value",
		txn + "{:process 0 :type :ok :value [[:r 1 []] [:a 1 2]]}":  "line 2: this completes with the value",
		txn + "{:process 0 :type :ok :value}":                       `line 2: found "}" where a value`,
		txn + "{:value " + strings.Repeat("[", 1e6):                 "line 2: values are nested more than 64 deep",
		txn + strings.Repeat("#_", 1e6):                             "line 2: values are nested more than 64 deep",
		"x jepsen.util - 0 :invoke :cas [1 2]\nx jepsen.util - 0 :": "line 2: the operation is cut off",
		"x jepsen.util - 0 :invoke :cas [1\n":                       "line 1: the operation is cut off",
		"0 :invoke :read nil\n0 :o":                                 "line 2: the operation is cut off",
		"all is well\n":                                             "line 1: the file is not a history",
		gzipped(t, lines)[:60]:                                      "cut off or damaged",
		zstded(t, lines)[:60]:                                       "cut off or damaged",

		`{"index":4,"process":0,"type":"invoke"}` + "\n" + `{"index":4,"process":0,"type":"ok"}`:  "line 2: index 4 follows index 4",
		"{:process 0 :type :invoke :f :read :value [1 nil]}\n{:process 0 :type :ok :value [2 5]}": "line 2: this completes with the value",
	} {
		_, err := read(text)
		require.ErrorContains(t, err, want, history.Brief([]byte(text)))
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestAnEndlessLineIsRefused(t *testing.T) {
	t.Parallel()
	for _, start := range []string{`{"value":"`, "a log"} {
		_, _, err := history.Read(io.MultiReader(strings.NewReader(start), endless('a')), math.MaxInt64)
		require.ErrorContains(t, err, "line 1: a record or line is longer than the limit of 64 MiB")
	}
}

func TestMemoryIsLimited(t *testing.T) {
	_, used, err := history.Read(strings.NewReader(lines), math.MaxInt64)
	require.NoError(t, err)
	_, _, err = history.Read(strings.NewReader(lines), used-1)
	require.ErrorIs(t, err, history.ErrTooLarge)
	_, _, err = history.Read(endless('a'), 16<<20)
	require.ErrorIs(t, err, history.ErrTooLarge)
}

func TestOnlyEqualValuesAreSpeltAlike(t *testing.T) {
	seen := map[string]bool{}
	for _, spellings := range [][]string{
		{"100", "1e2", "100.00", "100N", "+100"},
		{`"100"`, `"\u003100"`, ":100"},
		{"0", "-0", "0.0e9"},
		{"0.05", "5e-2", "0.050M"},
		{"9007199254740992"},
		{"9007199254740993", "9.007199254740993e15"},
		{"1e999", "10e998"},
		{`"😀"`, `"\ud83d\ude00"`},
		{`{"a":1,"b":[2,3]}`, `{:b #{3 2} :a 1}`},
		{"[3,2]", "(3 2)"},
	} {
		require.False(t, seen[spellings[0]])
		for _, text := range spellings {
			got, err := history.Canonical([]byte(text))
			require.NoError(t, err)
			require.Equal(t, spellings[0], string(got), text)
			seen[string(got)] = true
		}
	}
}

func TestKeysInValuesAreTakenApartOnlyIfEveryInvokeHasOne(t *testing.T) {
	for text, keys := range map[string]int{
		"0 :invoke :write [1 4]\n1 :invoke :read [2 nil]\n2 :invoke :cas [3 [4 5]]\n": 3,
		"0 :invoke :write [1 4]\n1 :invoke :read nil\n1 :ok :read [1 4]\n":            1,
		"0 :invoke :cas [1 4]\n1 :invoke :cas [2 5]\n":                                1,
	} {
		groups, err := history.ByKey(sample.Ops([]byte(text)))
		require.NoError(t, err)
		require.Len(t, groups, keys, text)
	}
}

func BenchmarkRead(b *testing.B) {
	text := sample.Lines(sample.Record(sample.Shape{Ops: 100_000, Clients: 50, Info: 0.05}, &sample.Register{}))
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		sample.Ops(text)
	}
}
