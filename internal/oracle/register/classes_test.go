package register_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/register"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/pkg/oracle"
)

// inTurn reads operations parted by semicolons, each "[kKEY] [nNODE] [final|info|fail] F VALUE".
// Each has a process of its own.
func inTurn(text string) (records []oracle.Record) {
	for line := range strings.SplitSeq(text, ";") {
		words := strings.Fields(line)
		at, outcome := int64(len(records)), oracle.Ok
		r := oracle.Record{Index: at, Process: at, Type: oracle.Invoke, Key: "k", F: words[len(words)-2]}
		r.Value = []byte(words[len(words)-1])
		for _, word := range words[:len(words)-2] {
			switch {
			case word[0] == 'k':
				r.Key = word
			case word[0] == 'n':
				r.Node = word
			case word == "final":
				r.Final = true
			default:
				outcome = oracle.Type(word)
			}
		}
		records = append(records, r)
		r.Index, r.Type = at+1, outcome
		records = append(records, r)
	}
	return records
}

func classesOf(f oracle.Finding) []string {
	classes := []string{f.Class}
	for _, a := range f.Others {
		classes = append(classes, a.Class)
	}
	return classes
}

func TestEveryClassIsListedByItsCause(t *testing.T) {
	const two = "write 1; write 2; "
	for history, want := range map[string]string{
		two + "read 1":                                                   "stale-read",
		two + "n1 read 2; n2 read 1":                                     "stale-read",
		two + "n1 read 2; n1 read 1; n1 read 2":                          "stale-read",
		two + "read 1; final read 2":                                     "stale-read",
		two + "read 1; cas [2,3]; read 3":                                "stale-read",
		two + "final read 2; final read 1":                               "stale-read",
		two + "final read 1; read 2":                                     "stale-read",
		two + "info write 3; read 3; read 1":                             "stale-read",
		two + "write 1; write 2; n1 read 2; n1 read 1":                   "stale-read",
		two + "fail write 1; read 2; read 1":                             "stale-read",
		two + "fail cas [7,1]; read 1":                                   "stale-read",
		two + "read 1; fail write 1":                                     "stale-read",
		"write 1; info write 2; read 2; read 1; read 2":                  "stale-read",
		"write 1; info write 2; read 2; read 1":                          "rolled-back-write",
		two + "n1 read 2; n2 read 1; n1 read 1":                          "rolled-back-write",
		two + "final read 1; final read 1; write 3; read 3":              "rolled-back-write",
		two + "read 1; k2 write 1; k2 final read null":                   "rolled-back-write",
		two + "read 1; cas [1,3]":                                        "rolled-back-write lost-update",
		two + "read 1; read 2; k2 write 1; k2 final read null":           "stale-read rolled-back-write",
		two + "read 1; read 2; k2 info write 1; k2 read 1; k2 read null": "stale-read",
		two + "fail write 1; read 1":                                     "unwritten-value",
		two + "write 2; fail cas [2,1]; read 1":                          "unwritten-value",
		two + "fail cas [2,3]; read 3; cas [3,4]; read 4":                "unwritten-value",
		two + "read 9; read 2":                                           "unwritten-value",
		two + "cas [2,3]; cas [2,4]; read 9; read 1; read 4":             "unwritten-value stale-read lost-update",
		two + "write 2; read 1; read 9; cas [2,3]; cas [2,4]":            "stale-read unwritten-value lost-update",
		two + "cas [1,3]; k2 write 1; k2 write 1; k2 read null":          "lost-update stale-read",
	} {
		assert.Equal(t, want, strings.Join(classesOf(agree(t, inTurn(history))), " "), history)
	}
}

func TestTheExplanationNamesTheWriteAtFault(t *testing.T) {
	for history, want := range map[string]string{
		"write 1; fail cas [1,2]; read 2":        "returned 2, which only a refused cas had tried to write.",
		"write 1; write 2; fail write 1; read 1": "which had been replaced, and which only a refused write tried",
		"write 1; write 2; final read 1":         "The write of 2 on key k was acknowledged, and then rolled back to 1.",
		"write 1; info write 2; read 2; read 1":  "The write of 2 on key k was read, and then rolled back to 1.",
	} {
		assert.Contains(t, agree(t, inTurn(history)).Message, want)
	}
}

func TestALostUpdateAmongRepeatedValuesIsSearchedFor(t *testing.T) {
	records := inTurn("write 1; write 1; read null; cas [1,2]; cas [1,3]")
	records[7], records[8] = records[8], records[7]
	records[7].Index, records[8].Index = 7, 8
	assert.Equal(t, []string{register.StaleRead, register.LostUpdate}, classesOf(agree(t, records)))
}

// lagging is a register whose reads now and then return an earlier value.
type lagging struct {
	sample.Register
	rng  *rand.Rand
	past []any
}

func (l *lagging) Apply(f, key string, value any) (any, bool) {
	now, _ := l.Register.Apply("read", key, nil)
	if l.past = append(l.past, now); f == "read" && l.rng.IntN(4) == 0 {
		return l.past[max(0, len(l.past)-1-l.rng.IntN(30))], true
	}
	return l.Register.Apply(f, key, value)
}

func TestStaleReadsAreNotTakenForARollback(t *testing.T) {
	t.Parallel()
	for seed := range uint64(30) {
		system := &lagging{rng: rand.New(rand.NewPCG(seed, 1))}
		records := sample.Record(sample.Shape{Seed: seed, Ops: 300, Clients: 3, Info: 0.05}, system)
		f, err := register.Check(sample.Ops(sample.Lines(records)), roomy)
		require.NoError(t, err)
		assert.Equal(t, []string{register.StaleRead}, slices.Compact(classesOf(f)), "seed %d", seed)
	}
}
