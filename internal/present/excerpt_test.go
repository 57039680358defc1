package present

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestAnExcerptKeepsWhatTheFindingNames(t *testing.T) {
	var numbers, words, appends, records []string
	for n := 100; n < 300; n++ {
		numbers, words = append(numbers, fmt.Sprint(n)), append(words, fmt.Sprintf(`"w %d"`, n))
		records = append(records, fmt.Sprintf("[%d,%d]", n, n+500))
		appends = append(appends, fmt.Sprintf(`["append","k%d",%d]`, n, n))
	}
	list := func(elements []string) string { return "[" + strings.Join(elements, ", ") + "]" }
	twice := strings.Replace(list(numbers), "250", "150", 1)
	for _, c := range []struct {
		model, f, value, says, want string
	}{
		{"set", "read", "[1,2]", "It holds 2.", "read → [1,2]"},
		{"set", "read", twice, "#200 read key q as [100,…,170,…,299]. It holds 150.", "read → [100,…,150,…,150,…,299]"},
		{"set", "read", strings.Replace(list(numbers), "200, ", "", 1), "The add of 200 was lost.",
			"read → [100,101,…,198,199,201,202,…,298,299]"},
		{"set", "read", list(words), `It holds "w 200", unasked.`, `read → ["w 100",…,"w 200",…,"w 299"]`},
		{"list-append", "txn", `[["r","q",` + list(numbers) + `],["append","q",1]]`, "#3 appends 200.",
			"read q → [100,101,…,199,200,201,…,298,299]; append 1 to q"},
		{"set", "read", list(records), "It shows 700 at offset 200, and not at 150.",
			"read → [[100,600],…,[200,700],…,[299,799]]"},
		{"list-append", "txn", list(appends), "#3 appended 200 to key k200.",
			"append 100 to k100; …; append 200 to k200; …; append 299 to k299"},
	} {
		f := schema.Finding{Bug: schema.Bug{Oracle: c.model}, Witness: oracle.Witness{Steps: []oracle.Step{{Text: c.says}}}}
		assert.Equal(t, c.want, Excerpt(f, oracle.Op{Type: oracle.Ok, F: c.f, Value: []byte(c.value)}, 200))
	}
}
