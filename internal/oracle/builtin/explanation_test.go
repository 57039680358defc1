package builtin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/builtin"
	"github.com/thesis/thesis/pkg/oracle"
)

func explanation(t *testing.T, req oracle.Request) (steps string) {
	f := builtin.Judge(req)
	require.Equal(t, oracle.Violation, f.Status, f.Message)
	for _, step := range f.Witness.Steps {
		steps += step.Text + "\n"
	}
	return steps
}

func TestAnUnwrittenValueIsNotBlamedOnALaterWrite(t *testing.T) {
	for _, c := range []struct {
		history, says, omits string
	}{
		{script("ok read 0", "ok write 8", "fail write 0"), "--initial 0.", "#4"},
		{script("ok read 0", "ok write 8", "ok write 0"), "--initial 0.", "#4"},
		{script("ok read 0", "info write 0"), "--initial 0.", "#2"},
		{script("ok read 0", "ok write 0", "ok write 0"), "--initial 0.", "#2"},
		{script(`ok cas ["it's" 1]`), `--initial '"it'\''s"'.`, "failed"},
		{script("ok write 8", "fail write 0", "ok read 0"), "The write #2 would have written it", "--initial"},
		{script("ok write 8", "ok read 0", "fail write 0"), "no operation wrote 0 in time", "#4"},
	} {
		steps := explanation(t, request(t, "linearizable-kv", "", c.history))
		assert.Contains(t, steps, c.says)
		assert.NotContains(t, steps, c.omits)
	}
	world := request(t, "linearizable-kv", "", script("ok read 0"))
	world.World = "world.thesis"
	assert.NotContains(t, explanation(t, world), "--initial", "a world's registers begin empty")
}

func TestAStepShowsTheElementsAtFaultInALongList(t *testing.T) {
	var appends []string
	var list string
	for n := 100; n < 160; n++ {
		appends, list = append(appends, fmt.Sprintf("ok txn [[:append 1 %d]]", n)), fmt.Sprint(list, " ", n)
	}
	read := func(old, garbled string) string {
		return "ok txn [[:r 1 [" + strings.Replace(list, old, garbled, 1) + "]]]"
	}
	for want, more := range map[string][]string{
		"119,120,121,…,130,120,131": {read("130", "130 120")},
		"130,999,131":               {read("130", "130 999")},
		"128,129,131,132":           {strings.Replace(read("130", ""), "]]]", "]]] :final true", 1)},
		"130,777,131":               {"fail txn [[:append 1 777]]", read("130", "130 777")},
		"129,131,130,132":           {read("130 131", "131 130"), read("", "")},
		"120,2,121,…,140,1,141":     {"ok txn [[:append 1 1] [:append 1 2]]", strings.Replace(read("120", "120 2"), "140", "140 1", 1)},
	} {
		assert.Contains(t, explanation(t, request(t, "list-append", "", script(appends...)+script(more...))), want)
	}
}

func TestLongValuesAreShownWhereTheyDiffer(t *testing.T) {
	var list string
	for n := 100; n < 160; n++ {
		list += fmt.Sprint(" ", n)
	}
	for form, want := range map[string][2]string{
		"[%s]": {"…,129,130,131,…", "…,129,777,131,…"},
		`"%s"`: {"129 130 131", "129 777 131"},
	} {
		value := fmt.Sprintf(form, list)
		other := strings.Replace(value, "130", "777", 1)
		// In the first the value was never written, and in the second it was replaced.
		for _, first := range []string{"ok read nil", "ok write " + other} {
			steps := explanation(t, request(t, "linearizable-kv", "", script(first, "ok write "+value, "ok read "+other)))
			assert.Contains(t, steps, want[0])
			assert.Contains(t, steps, want[1])
		}
	}
}
