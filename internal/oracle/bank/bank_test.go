package bank_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/judge/foreign"
	"github.com/thesis/thesis/internal/oracle/bank"
	"github.com/thesis/thesis/internal/oracle/sample"
	bankload "github.com/thesis/thesis/internal/workload/bank"
	"github.com/thesis/thesis/pkg/oracle"
)

// judge asks the oracle about the history of a world, or a foreign one. It has the runner confirm each witness.
func judge(t *testing.T, dir string, records []oracle.Record, options string, world bool) (oracle.Finding, error) {
	t.Helper()
	req, lines := oracle.Request{History: filepath.Join(dir, "history"), Complete: true}, sample.Lines(records)
	require.NoError(t, os.WriteFile(req.History, lines, 0o600))
	if world {
		req.World = "a world"
	}
	ask, err := bank.Oracle.Build(json.RawMessage(options))
	if err != nil {
		return oracle.Finding{}, err
	}
	f, err := ask(req)
	if f.Status != oracle.Violation {
		return f, err
	}
	for _, a := range append(f.Others, oracle.Anomaly{Class: f.Class, Message: f.Message, Witness: f.Witness}) {
		require.NotEmpty(t, bankload.Type.Anomalies[a.Class].Meaning)
		if world {
			ops, _ := oracle.Pair(records)
			err = bankload.Type.Checks([]byte(options)).Confirm(a.Witness.Ops, ops)
		} else {
			h, unread := foreign.Read(bytes.NewReader(lines), "bank", []byte(cmp.Or(options, "{}")), 1<<30)
			require.NoError(t, unread)
			_, err = h.Confirm(a.Witness)
		}
		require.NoError(t, err, "%s\n%s", a.Message, lines)
	}
	return f, nil
}

// inTurn reads operations parted by semicolons: "[info|fail] FROM>TO AMOUNT", or "[final] F VALUE".
func inTurn(text string) (records []oracle.Record) {
	for i, line := range strings.Split(strings.ReplaceAll(text, "'", `"`), ";") {
		words := strings.Fields(line)
		f, value := words[len(words)-2], words[len(words)-1]
		if from, to, is := strings.Cut(f, ">"); is {
			f, value = "transfer", fmt.Sprintf(`{"from":%s,"to":%s,"amount":%s}`, from, to, value)
		}
		r := oracle.Record{Index: int64(2 * i), Type: oracle.Invoke, F: f, Final: words[0] == "final"}
		if f != "read" {
			r.Value = []byte(value)
		}
		records = append(records, r)
		if r.Index, r.Type, r.Value = r.Index+1, oracle.Ok, []byte(value); len(words) > 2 && !r.Final {
			r.Type = oracle.Type(words[0])
		}
		records = append(records, r)
	}
	return records
}

// told is all that a finding or an error says.
func told(f oracle.Finding, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	all := []string{string(f.Status) + ":", f.Class, f.Message}
	for _, other := range f.Others {
		all = append(all, "also", other.Class)
	}
	for _, note := range f.Tolerated {
		all = append(all, "tolerated", note.Kind)
	}
	return strings.Join(strings.Fields(strings.Join(all, " ")), " ")
}

type row struct{ history, options, want string }

func holds(t *testing.T, world bool, rows []row) {
	dir := t.TempDir()
	for _, r := range rows {
		assert.Regexp(t, r.want, told(judge(t, dir, inTurn(r.history), r.options, world)), r.history)
	}
}

func TestWorlds(t *testing.T) {
	const three, allows = `{"accounts":3}`, `{"accounts":3,"negative":"allow"}`
	holds(t, true, []row{
		{"0>2 3; read [100,100,100]; final read [97,100,103]", three, "^ok.* 1 acknowledged transfer would leave.$"},
		{"0>2 3; final read [97,100,103,100,100]", "", "^ok"},
		{"0>2 3; final read [7,10,13]", `{"accounts":3,"balance":10}`, "^ok"},
		{"0>2 3; read [100,100,100]", three, "^unknown: No final read"},
		{"0>2 3; fail read null", three, "^unknown: No read succeeded"},
		{"final read [100,100,100]; 0>2 3", three, `^unknown: No final read began after the transfer of 3 .*\(#2\)`},
		{"read [97,100,100]", three, "^violation: wrong-total .* 297, and not to 300"},
		{"0>2 101; final read [-1,100,201]", three, "^violation: negative-balance Account 0 was overdrawn, to -1.$"},
		{"0>2 101; final read [-1,100,201]", allows, "^ok.* tolerated negative-balances"},
		{"read [150,150]", three, "wrong-accounts A read lacks account 2"},
		{"read []", three, "wrong-accounts A read lacks account 0"},
		{"read {'0':150,'2':150}", three, "wrong-accounts A read lacks account 1"},
		{"read [100,100,100,0]", three, "wrong-accounts A read has an account 3"},
		{"read [100,null,200]", three, "wrong-accounts A read has null for the balance of account 1"},
		{"read [100,'99.5','100.5']", three, "wrong-accounts"},
		{"read [100,100]; read [-1,100,100]; 0>1 1; final read [100,100,100]", three,
			"wrong-accounts .* also wrong-total also negative-balance also wrong-balances"},

		{"1>0 7; 0>2 3; final read [101,93,106]", three,
			"wrong-balances .* as if transfer #2 of 3 from account 0 to account 2 was applied twice.$"},
		{"0>2 3; 0>2 3; final read [97,100,103]", three, `\(or another of 2 such transfers\) was lost.$`},
		{"0>2 3; 2>0 3; final read [103,100,97]", three, "#0 .* was lost, or transfer #2 .* was applied twice.$"},
		{"fail 0>2 3; final read [97,100,103]", three, "#0 .* was applied, though it had failed.$"},
		{"info 0>2 3; final read [94,100,106]", three, "#0 .* was applied twice.$"},
		{"0>2 3; 1>2 5; final read [100,100,100]", three, "some were lost or applied twice"},
		{"0>2 3; final read [97,100,103]; final read [100,100,100]", three, "was lost"},
		{"final read [97,100,103]; info 0>2 3", three, "wrong-balances"},

		{"0>2 3; info 1>2 5; final read [97,100,103]; final read [97,95,108]", three, "^ok.* could not have hidden"},
		{"0>2 3; 1>2 4; info 0>2 3; final read [97,96,107]", three, "^ok.* 1 of the 2 .* tolerated unknown-transfers"},
		{"0>2 3; info 0>1 3; info 1>2 3; final read [97,100,103]", three, "^unknown.* 0 of the 1 different"},
		{"0>2 3; info 0>2 3; final read [94,100,106]", three, "^ok.* could not have hidden"},
		{strings.Repeat("0>1 1;", 10) + "1>2 4; info 0>1 1; final read [90,106,104]", three, "^unknown.* a tenth"},
		{"0>2 3; info 0>1 2; info 1>2 2; final read [95,100,105]", `{"accounts":3,"max_steps":1}`, "^limit"},
	})
}

func TestForeignHistories(t *testing.T) {
	const jepsen = "read {'0':10,'1':0,'2':0}; 0>1 3; "
	holds(t, false, []row{
		{jepsen + "read {'0':7,'1':'3','2':'0.00'}", "", "^ok: In 2 reads, .* 10 .* not have been noticed.$"},
		{jepsen + "read {'0':7,'1':3,'2':0}", `{"total":11}`, "wrong-total .* 10, and not to 11"},
		{jepsen + "read {'0':7,'1':4,'2':0}", "", "wrong-total .* 11, and not to 10"},
		{jepsen + "read {'0':7,'1':3,'2':null}", "", "wrong-accounts"},
		{jepsen + "read {'0':7,'1':3,'2':18446744073709551613}", "", "wrong-accounts"},
		{jepsen + "read {'0':7,'1':3,'2':0,'9':0}", "", "wrong-accounts A read has an account 9"},
		{jepsen + "read null", "", "wrong-accounts"},
		{jepsen + "read {'0':7,'1':3}", "", "^ok.* tolerated absent-accounts"},
		{jepsen + "read {'0':7,'1':3}", `{"accounts":3}`, "wrong-accounts A read lacks account 2"},
		{"read {'a':10}; 'a'>'b' 3; final read {'a':7,'b':3}", "", "^ok"},
		{"read {'a':10}; 'a'>'b' 3; final read {'a':4,'b':6}", "", "from account a to account b was applied twice"},
		{"read [5,5]; fail 0>7 1; info 0>8 1; 1>1 4; 0>1 -2; final read [7,3]", "", "^ok"},

		{jepsen + "read {'0':10,'1':0,'2':0}", "", "^ok.* tolerated stale-reads"},
		{jepsen + "final read {'0':10,'1':0,'2':0}", "", "was lost"},
		{jepsen + "read {'0':4,'1':6,'2':0}", "", "was applied twice"},
		{"0>1 3; read [94,106]", "", "^ok"},

		{"read []; open [9,1]; open [9,1]; 0>1 3; final read [6,4]", "", "^ok"},
		{"open [9,1]; read [9,2]", "", "wrong-total .* 11, and not to 10"},
		{"open [9,1]; 0>1 3; final read [3,7]", "", "was applied twice"},
		{"0>1 3; final read [94,106]", "", "was applied twice"},
		{"0>1 3; final read [2,8]", "", "^ok"},
		{"0>1 3; final read [6,4]", "", "^unknown: The history does not show the balances"},
		{"0>1 3; final read [6,5]", "", "^unknown: The history does not show the balances"},
		{"0>1 3; final read [6,4]", `{"balance":5}`, "wrong-balances"},
		{"0>1 3; final read [2,8]", `{"balance":5,"total":15}`, "lacks account 2"},
	})
}

func TestAGuessedOpeningDecidesNoFail(t *testing.T) {
	const total, unknown = `{"total":300}`, "^unknown: The history does not show the balances"
	holds(t, false, []row{
		{"0>1 3; 1>2 4; final read [147,99,54]", total, unknown},
		{"0>1 3; 1>2 4; final read [147,99,54]", "", unknown},
		{"0>1 3; read [147,103,50]; 1>2 4; final read [147,99,54]", "", unknown},
		{"0>1 3; 1>2 4; final read [97,103,100]", total, unknown},
		{"0>1 3; 1>2 4; final read [97,99,104]", total, "^ok"},

		{"0>1 3; 1>2 4; final read [97,103,100]", "", "#2 .* was lost"},
		{"0>1 3; read [97,103,100]; 1>2 4; 0>2 9; final read [97,103,100]", "", "some were lost"},
		{"0>1 3; read [100,100,100]; 1>2 4; 0>2 9; final read [97,103,100]", "", "some were lost"},

		{"0>1 3; final read [147,103,50]; final read [150,100,50]", total, "wrong-balances Two final reads differ"},
		{"0>1 3; final read [6,5]; final read [9,2]", "", "wrong-balances Two final reads differ"},
		{"0>1 3; info 1>0 3; final read [9,2]; final read [6,5]", `{"negative":"allow"}`, unknown},
		{"final read [9,2]; 0>1 3; final read [6,5]", `{"total":11}`, "^ok"},
		{"0>1 3; final read [9,2]", "", "wrong-balances .* Account 1 has less"},
		{"0>1 3; final read [9,2]", `{"negative":"allow"}`, unknown},
		{"0>1 3; info 1>0 1; final read [9,2]", "", unknown},
	})
}

func TestAPassNeedsAnAcknowledgedTransfer(t *testing.T) {
	holds(t, false, []row{
		{"open [9,1]; info 0>1 3; final read [6,4]", "", "^unknown: No transfer was acknowledged"},
		{"open [9,1]; 0>0 3; info 0>1 3; final read [6,4]", "", "^unknown: No transfer was acknowledged"},
	})
}

func TestWhatIsOddButBreaksNoPromiseIsNoted(t *testing.T) {
	const three = `{"accounts":3}`
	holds(t, true, []row{
		{"0>1 5; info 1>2 7; final read [95,98,107]; final read [95,105,100]", three, "tolerated unsteady-balances$"},
		{"0>1 5; info 1>2 7; final read [95,98,107]; final read [95,98,107]", three, "any one.$"},
		{"final read [100,100,100]; 0>1 5; final read [95,105,100]", three, "would leave.$"},
		{"0>1 150; 1>0 70; final read [20,180,100]", three, "^ok.* tolerated unfunded-transfers$"},
		{"0>1 60; 0>1 60; 1>0 70; final read [50,150,100]", three, "^ok.* tolerated unfunded-transfers$"},
		{"0>1 150; 1>0 70; final read [20,180,100]", `{"accounts":3,"negative":"allow"}`, "would leave.$"},
		{"info 2>0 50; 0>1 150; final read [0,250,50]", three, "any one.$"},
	})
	holds(t, false, []row{{"0>1 150; 1>0 70; final read [20,180,100]", "", "tolerated unfunded-transfers$"}})
}

func TestAFindingGivesOnlyFiguresThatTheUnknownTransfersLeaveTrue(t *testing.T) {
	for text, want := range map[string]string{
		"0>1 3; final read [100,100,100]": "it has 100 in account 0, not 97; 100 in account 1, not 103.",
		"info 2>0 50; 0>1 120; 1>2 9; final read [30,220,50]": "it has 220 in account 1, not 211; " +
			"50 in account 2, where they leave at least 59.",
		"info 2>0 50; 0>1 9; final read [150,100,50]":  "150 in account 0, where they leave at most 141",
		"info 2>0 50; 0>1 120; final read [10,220,70]": "returned [10,220,70]",
	} {
		f, err := judge(t, t.TempDir(), inTurn(text), `{"accounts":3}`, true)
		require.NoError(t, err)
		assert.Contains(t, f.Witness.Steps[0].Text, want)
	}
}

func TestAFindingNamesTheNodeThatIsWrongAndOneThatIsRight(t *testing.T) {
	for nodes, want := range map[[2]string]string{
		{"a", "b"}: "^The final balances at a are wrong, as if .* Those at b are right.$",
		{"a", "a"}: "^The final balances at a are wrong, as if .* Those of another read there are right.$",
	} {
		records := inTurn("0>1 3; final read [100,100]; final read [97,103]")
		for i := range 4 {
			records[2+i].Node = nodes[i/2]
		}
		f, err := judge(t, t.TempDir(), records, `{"accounts":2}`, true)
		require.NoError(t, err)
		assert.Regexp(t, want, f.Message)
	}
}

func TestTheNoteOnHiddenLossesNamesTheRemedy(t *testing.T) {
	f, err := judge(t, t.TempDir(), inTurn("0>2 3; 1>2 4; info 0>2 3; final read [97,96,107]"), `{"accounts":3}`, true)
	require.NoError(t, err)
	assert.Contains(t, f.Tolerated[0].Text, "`accounts: 10`")
}

func TestBadInputIsRefusedByItsLine(t *testing.T) {
	holds(t, false, []row{
		{"read [1,1]; add 1", "", `line 3: f is "add"`},
		{"read [1,1]; transfer [0,1,1]", "", "line 3: a transfer needs a from"},
		{"read [1,1]; 0>1 0.5", "", "line 3: a transfer needs .* a whole amount"},
		{"read [1,1]" + strings.Repeat("; 0>1 999999999999999", 1200), "", "the amounts up to here add up to more"},
		{"read 7", "", "line 2: this read has 7, which is neither"},
		{"read [1,'x']", "", `line 2: the balance of account 1 is "x"`},
		{"read {'0':1,'0':1}", "", "line 2: this read has account 0 twice"},
		{"open [1,1]; 0>2 1; read [1,1]", "", "line 3: .* an account that the bank was not opened with"},
		{"open []; read [1]", "", "line 1: this open gives no balances"},
		{"open [1,null]; read [1,1]", "", "line 1: this open has null"},
		{"open [1,1]; read [1,1]", `{"total":3}`, "line 1: .* which the options contradict"},
		{"read [1,1]", `{"accounts":2,"balance":1,"total":3}`, "do not make the total"},
		{"read [1,1]", `{"balance":2,"total":3}`, "no number of accounts"},
		{"read [1,1]", `{"accounts":1001}`, "accounts is 1001"},
		{"read [1,1]", `{"balance":-1}`, "balance is -1"},
		{"read [1,1]", `{"negative":"yes"}`, "forbid or allow"},
	})
	records := inTurn("read [1,1]; read [2,2]")
	records[2].Key, records[3].Key = "other", "other"
	assert.Contains(t, told(judge(t, t.TempDir(), records, "", false)), "line 4: this has another key")
}

func TestALossShowsAcrossACutAmongThousandsOfUnknownTransfers(t *testing.T) {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, "info %d>%d %d; info 2>3 %d;", i%2, 1-i%2, 1+i%50, 1+i%7)
	}
	text.WriteString("1>2 3; final read [100,100,100,100]")
	f, err := judge(t, t.TempDir(), inTurn(text.String()), `{"accounts":4,"max_steps":100}`, true)
	assert.Contains(t, told(f, err), "transfer #4000 of 3 from account 1 to account 2 was lost")
}

func TestTheControlIsRejectedUnderAnyOptions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "control")
	require.NoError(t, os.WriteFile(path, []byte(bankload.Type.Foreign(nil).Control), 0o600))
	for _, options := range []string{
		"", `{"total":200}`, `{"total":197}`, `{"accounts":9}`, `{"balance":100}`, `{"balance":7,"total":7}`,
	} {
		ask, err := bank.Oracle.Build([]byte(options))
		require.NoError(t, err)
		assert.Regexp(t, "^violation", told(ask(oracle.Request{History: path, Complete: true})), options)
	}
}

func TestAHistoryInWhichNoMoneyMovesIsVacuous(t *testing.T) {
	for text, vacuous := range map[string]bool{
		"read [5,5]; 0>1 1; read [5,'5']":            true,
		"read []; open [5,5]; read [5,5]":            true,
		"0>1 1; read [4,6]":                          true,
		"0>1 1; 1>0 1; final read [5,5]":             true,
		"read {'0':5,'1':0}; 0>1 1; read {'0':5}":    true,
		"read [5,5]; 0>1 1; read [4,6]":              false,
		"open [5,5]; 0>1 1; read [4,6]":              false,
		"0>1 1; final read [4,6]":                    false,
		"0>1 1; read [4,6]; 1>0 1; final read [5,5]": false,
	} {
		h, err := foreign.Read(bytes.NewReader(sample.Lines(inTurn(text))), "bank", []byte("{}"), 1<<30)
		require.NoError(t, err)
		assert.Equal(t, vacuous, h.Vacuous != nil, text)
	}
}

func TestTheSamplePasses(t *testing.T) {
	assert.Regexp(t, "^ok.* of a sample of 500", told(judge(t, t.TempDir(), sample.Bank(3000), "", false)))
}
