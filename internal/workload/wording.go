package workload

import (
	"cmp"
	"strings"

	"github.com/thesis/thesis/pkg/oracle"
)

// Anomaly explains a class of violation.
type Anomaly struct {
	// Meaning is a sentence for a reader who does not know the class.
	Meaning string
	// Blame says what is wrong with the operation at which a witness's arrows end, if that is an F.
	F, Blame string
	// CaseOf, if set, is the class that the same bug has in a history that shows less.
	CaseOf string
}

// UnwrittenValue explains a class that most oracles have.
var UnwrittenValue = Anomaly{Meaning: "A client saw a value that no client had written by then."}

// Steps words an operation, with a phrase for each step of a transaction. The zero Type words any operation.
func (t Type) Steps(op oracle.Op) []string {
	if t.Describe != nil {
		if steps := t.Describe(op); steps != nil {
			return steps
		}
	}
	if t.Operation(op.F).ReadOnly {
		return []string{phrase(op, true)}
	}
	return []string{Phrase(op)}
}

// Phrase gives the name, key and value that an operation has, and marks what a read returned.
func Phrase(op oracle.Op) string { return phrase(op, op.F == "read" || op.F == "get") }

func phrase(op oracle.Op, reads bool) string {
	subject, value := strings.TrimSpace(op.F+" "+op.Key), cmp.Or(string(op.Value), "null")
	switch {
	case reads && op.Type == oracle.Ok:
		return subject + " → " + value
	case (op.F == "add" || op.F == "append") && op.Key != "" && op.Value != nil:
		return op.F + " " + value + " to " + op.Key
	case value == "null":
		return subject
	}
	return strings.TrimSpace(subject + " " + value)
}
