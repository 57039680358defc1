package history

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/pkg/oracle"
)

// Violation is a finding whose witness is some operations, and the steps that explain them.
// It leaves out those that are nil.
func Violation(class, message string, ops []*Op, steps ...oracle.Step) *oracle.Finding {
	ops = slices.DeleteFunc(slices.Clone(ops), func(op *Op) bool { return op == nil })
	return &oracle.Finding{Status: oracle.Violation, Class: class, Message: message, Witness: Witness(ops, steps...)}
}

// Counted gives a number and a noun, in the plural unless that is 1.
func Counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Violations keeps the first violation of each class, in the order in which the classes were met.
type Violations []oracle.Anomaly

// Has reports whether a class has been met, so that no time is spent on a second witness.
func (v Violations) Has(class string) bool {
	return slices.ContainsFunc(v, func(a oracle.Anomaly) bool { return a.Class == class })
}

// Add keeps a finding, and its others, if it is a violation whose class is new. It may be nil.
func (v *Violations) Add(f *oracle.Finding) {
	if f == nil || f.Status != oracle.Violation {
		return
	}
	for _, a := range append([]oracle.Anomaly{{Class: f.Class, Message: f.Message, Witness: f.Witness}}, f.Others...) {
		if !v.Has(a.Class) {
			*v = append(*v, a)
		}
	}
}

// Finding returns the first violation, with the rest as its others, or nil if there is none.
func (v Violations) Finding() *oracle.Finding {
	if len(v) == 0 {
		return nil
	}
	first, others := v[0], append([]oracle.Anomaly(nil), v[1:]...)
	return &oracle.Finding{
		Status: oracle.Violation, Class: first.Class, Message: first.Message, Witness: first.Witness, Others: others,
	}
}
