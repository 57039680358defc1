package register

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

var anomalies = map[string]workload.Anomaly{
	"stale-read": {
		Meaning: "A read must see the newest write that finished before it began. This one saw an older value.",
		F:       Read.F, Blame: "stale",
	},
	"lost-update": {
		Meaning: "An update took effect on a value that another had already replaced, so one of the two is lost.",
		F:       CAS.F, Blame: "on an old value",
	},
	"rolled-back-write": {
		CaseOf:  "stale-read",
		Meaning: "A write had been acknowledged or read. Then the system undid it, and went back to the value before it.",
		F:       Read.F, Blame: "a write is gone",
	},
	"unwritten-value": {Meaning: "A client saw a value that no client had written by then, or whose write was refused."},
}

func describe(op oracle.Op) []string {
	var pair []json.RawMessage
	switch {
	case op.F == "cas" && json.Unmarshal(op.Value, &pair) == nil && len(pair) == 2:
		return []string{fmt.Sprintf("%s from %s to %s", strings.TrimSpace("cas "+op.Key), pair[0], pair[1])}
	case op.F == "write" && op.Key != "":
		return []string{"write " + op.Key + " = " + cmp.Or(string(op.Value), "null")}
	}
	return nil
}
