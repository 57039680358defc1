package present

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/pkg/oracle"
)

// Anomaly explains a class of violation.
type Anomaly struct {
	// Meaning is a sentence for a reader who does not know the class.
	Meaning string
	// Blame says what is wrong with the operation at which a witness's arrows end, if that is an F.
	F, Blame string
}

// wording is how the histories of one workload or model are told.
type wording struct {
	// names are those of its oracle and its models.
	names []string
	// describe gives a phrase for each step of an operation, or nil if it does not know the operation.
	describe  func(oracle.Op) []string
	anomalies map[string]Anomaly
}

var unwrittenValue = Anomaly{Meaning: "A client saw a value that no client had written by then."}

var wordings = []wording{
	{[]string{"linearizable-kv", "register", "cas-register"}, describeRegister, map[string]Anomaly{
		"stale-read": {
			"A read must see the newest write that finished before it began. This one saw an older value.",
			"read", "stale",
		},
		"lost-update": {
			"An update took effect on a value that another had already replaced, so one of the two is lost.",
			"cas", "on an old value",
		},
		"unwritten-value": unwrittenValue,
	}},
	{[]string{"set"}, describeAdd, map[string]Anomaly{
		"lost-add": {
			"The system said that it had stored an element, and later did not have it.", "read", "adds are missing",
		},
		"unwritten-value": unwrittenValue,
	}},
	{[]string{"list-append"}, describeTransaction, map[string]Anomaly{
		"G0":       {Meaning: "Transactions overwrote each other in an order that differs from key to key."},
		"G1c":      {Meaning: "Transactions each saw the other's writes, so neither can have come first."},
		"G-single": {Meaning: "A transaction missed a write of another, and yet depends on that other."},
		"G2-item": {
			Meaning: "Run one at a time, in any order, these transactions could not have given these results.",
		},
		"unwritten-value": unwrittenValue,
	}},
	{[]string{"kv-append"}, describeAdd, nil},
}

func wordingOf(name string) wording {
	for _, w := range wordings {
		if slices.Contains(w.names, name) {
			return w
		}
	}
	return wording{describe: func(oracle.Op) []string { return nil }}
}

// Explain explains a class of an oracle or a model. It is empty for one that is not known.
func Explain(name, class string) Anomaly { return wordingOf(name).anomalies[class] }

// Steps is Op with a phrase for each step of a transaction.
func Steps(name string, op oracle.Op) []string {
	if steps := wordingOf(name).describe(op); steps != nil {
		return steps
	}
	return []string{describeAny(op)}
}

// describeAny gives the name, key and value that an operation has, and marks what a read returned.
func describeAny(op oracle.Op) string {
	subject, value := strings.TrimSpace(op.F+" "+op.Key), cmp.Or(string(op.Value), "null")
	switch {
	case (op.F == "read" || op.F == "get") && op.Type == oracle.Ok:
		return subject + " → " + value
	case value == "null":
		return subject
	}
	return strings.TrimSpace(subject + " " + value)
}

func describeRegister(op oracle.Op) []string {
	var pair []json.RawMessage
	switch {
	case op.F == "cas" && json.Unmarshal(op.Value, &pair) == nil && len(pair) == 2:
		return []string{fmt.Sprintf("%s from %s to %s", strings.TrimSpace("cas "+op.Key), pair[0], pair[1])}
	case op.F == "write" && op.Key != "":
		return []string{"write " + op.Key + " = " + cmp.Or(string(op.Value), "null")}
	}
	return nil
}

func describeAdd(op oracle.Op) []string {
	if (op.F == "add" || op.F == "append") && op.Key != "" && op.Value != nil {
		return []string{fmt.Sprintf("%s %s to %s", op.F, op.Value, op.Key)}
	}
	return nil
}

func describeTransaction(op oracle.Op) (phrases []string) {
	var steps [][]json.RawMessage
	if op.F != "txn" && op.F != "" || json.Unmarshal(op.Value, &steps) != nil {
		return nil
	}
	for _, s := range steps {
		if len(s) != 3 {
			return nil
		}
		step := oracle.Op{Type: op.Type, F: strings.Trim(string(s[0]), `":`), Value: s[2]}
		if step.Key = strings.Trim(string(s[1]), `"`); step.F == "r" {
			step.F = "read"
		}
		if step.F == "append" {
			phrases = append(phrases, fmt.Sprintf("append %s to %s", step.Value, step.Key))
		} else {
			phrases = append(phrases, describeAny(step))
		}
	}
	return phrases
}
