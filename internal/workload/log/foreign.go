package log

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// control's poll passes over a record.
const control = `{:time 1 :process 0 :type :invoke :f :send :value 7}
{:time 2 :process 0 :type :ok :f :send :value 0}
{:time 3 :process 0 :type :invoke :f :send :value 8}
{:time 4 :process 0 :type :ok :f :send :value 1}
{:time 5 :process 0 :type :invoke :f :poll :value 0}
{:time 6 :process 0 :type :ok :f :poll :value [[1 8]]}
`

func foreign(json.RawMessage) workload.Foreign {
	return workload.Foreign{
		Keyed: true, Vacuity: emptyLogs, Translate: asRequests, Control: control,
		Writes: func(op *history.Op) bool { return op.F == Send.F },
	}
}

// asRequests translates a Kafka test. In another history with no final marks, it marks each poll that asks,
// after every send has ended, for a record that no poll shows.
func asRequests(ops, witness []*history.Op) []oracle.Op {
	if slices.ContainsFunc(ops, (*history.Op).IsKafka) {
		return fromKafka(ops, witness)
	}
	all := workload.OnKeysOf(ops, witness)
	if workload.HasFinal(ops) {
		return all
	}
	shown, unseen := map[workload.Member]bool{}, map[string]int64{}
	for _, op := range all {
		for _, told := range toldBy(op) {
			if op.F == Poll.F {
				shown[workload.Member{Key: op.Key, Element: told.offset}] = true
			}
		}
	}
	for _, op := range all {
		for _, told := range toldBy(op) {
			highest, known := unseen[op.Key]
			if !shown[workload.Member{Key: op.Key, Element: told.offset}] && (!known || told.offset > highest) {
				unseen[op.Key] = told.offset
			}
		}
	}
	quiet := quietFrom(ops, func(op *history.Op) bool { return op.F == Send.F })
	for i, op := range all {
		highest, known := unseen[op.Key]
		from, _ := history.Offset(op.Asked)
		all[i].Final = known && op.Invoke > quiet && op.F == Poll.F && from <= highest
	}
	return all
}

// quietFrom is the last position at which a send that was not refused began or ended.
func quietFrom(ops []*history.Op, sends func(*history.Op) bool) int64 {
	quiet := int64(-1)
	for _, op := range ops {
		if op.Type != oracle.Fail && sends(op) {
			quiet = max(quiet, op.Invoke, op.Return)
		}
	}
	return quiet
}

func emptyLogs(groups [][]*history.Op) error {
	shows := func(op *history.Op) bool {
		if op.Type != oracle.Ok || !op.IsKafka() {
			return op.Type == oracle.Ok && op.F == Poll.F && workload.HasElements(op.Value)
		}
		return slices.ContainsFunc(stepsOf(op), func(s step) bool { return s.page != nil })
	}
	if slices.ContainsFunc(groups, func(ops []*history.Op) bool { return slices.ContainsFunc(ops, shows) }) {
		return nil
	}
	return errors.New("every poll was empty")
}
